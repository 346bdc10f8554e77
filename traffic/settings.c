/* Every setting of a simulation, with its default and the values that it takes. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/quantity.h"
#include "base/text.h"
#include "traffic/values.h"

const char *const queues_names[] = { "fifo", "voq", "matched", NULL };
const char *const service_names[] = { "auto", "rc", "uc", "rd", "ud", NULL };
const char *const operation_names[] = { "send", "write", "read", NULL };
static const char *const arrivals_names[] = { "poisson", "periodic", "bursts", "slotted", NULL };
const char *const pattern_names[] = { "uniform", "hotspot",   "incast",	  "permutation",
				      "shift",	 "allreduce", "alltoall", "pingpong",
				      "matrix",	 "multicast", NULL };
static const char *const answer_names[] = { "auto", "no", "yes", NULL };

enum setting_kind {
	KIND_CHOICE,
	KIND_NUMBER,
	KIND_SEED,
	KIND_TEXT,
	KIND_SHARE,
	KIND_LOAD,
	KIND_TIME,
	KIND_PERIOD,
	KIND_TIMEOUT,
	KIND_BUFFER,
	KIND_MTU,
	KIND_PAYLOAD,
	KIND_RATE,
	KIND_BUS,
	KIND_SL2VL,
	KIND_VLARB,
};

static const char *const expectations[] = {
	[KIND_SEED] = "a whole number",
	[KIND_TEXT] = "some text",
	[KIND_SHARE] = "a share from 0 to 1",
	[KIND_LOAD] = "a share of the link's rate, from 0.0001 to 1",
	[KIND_TIME] = "a time of up to 100s with its unit (ps, ns, us, ms or s)",
	[KIND_PERIOD] = "a time from 1ns to 100s with its unit (ps, ns, us, ms or s)",
	[KIND_TIMEOUT] = "a time from 8us to 100s with its unit (us, ms or s)",
	[KIND_BUFFER] = "a size from 64 to 16M",
	[KIND_MTU] = "256, 512, 1024, 2048 or 4096",
	[KIND_PAYLOAD] =
		"a size from 1 to 1G, a range (64-4K), a mean (exp:1K) or a mix (64@9+4K@1)",
	[KIND_RATE] = "a width of 1x, 2x, 4x, 8x or 12x and a speed from SDR to XDR, as in 4xEDR",
	[KIND_BUS] = "none, pci, pci-x, pcie1x1 to pcie5x16, or a rate such as 12GB/s",
	[KIND_SL2VL] = "a VL for each of up to 16 SLs, as in 0,1,2",
	[KIND_VLARB] = "up to 64 pairs of a VL below 15 and a weight below 256, as in 0:64,1:192",
};

struct setting {
	const char *name;
	size_t offset;
	enum setting_kind kind;
	unsigned int min, max; /* of a number */
	const char *const *choices;
};

#define SETUP(member) offsetof(struct traffic_setup, member)
#define CLASS(member) offsetof(struct traffic_class, member)

static const struct setting setup_settings[] = {
	{ "rate", SETUP(rate), .kind = KIND_RATE },
	{ "cable-delay", SETUP(cable_delay_ps), .kind = KIND_TIME },
	{ "switch-latency", SETUP(switch_latency_ps), .kind = KIND_TIME },
	{ "adapter-latency", SETUP(adapter_latency_ps), .kind = KIND_TIME },
	{ "hoq-life", SETUP(hoq_life_ps), .kind = KIND_PERIOD },
	{ "ack-timeout", SETUP(ack_timeout_ps), .kind = KIND_TIMEOUT },
	{ "queues", SETUP(queues), .kind = KIND_CHOICE, .choices = queues_names },
	{ "buffer", SETUP(buffer_bytes), .kind = KIND_BUFFER },
	{ "mtu", SETUP(mtu), .kind = KIND_MTU },
	{ "loss", SETUP(loss), .kind = KIND_SHARE },
	{ "sl2vl", SETUP(vls.sl2vl), .kind = KIND_SL2VL },
	{ "vlarb-high", SETUP(vls.vlarb.high), .kind = KIND_VLARB },
	{ "vlarb-low", SETUP(vls.vlarb.low), .kind = KIND_VLARB },
	{ "high-limit", SETUP(vls.high_limit), .kind = KIND_NUMBER, .max = 255 },
	{ "congestion-control", SETUP(congestion_control), .kind = KIND_CHOICE,
	  .choices = answer_names },
	{ "bus", SETUP(bus), .kind = KIND_BUS },
	{ "cpu-per-message", SETUP(cpu_per_message_ps), .kind = KIND_TIME },
	{ "cpu-per-byte", SETUP(cpu_per_byte_ps), .kind = KIND_TIME },
	{ "hosts", SETUP(hosts_file), .kind = KIND_TEXT },
	{ "seed", SETUP(seed), .kind = KIND_SEED },
	{ "duration", SETUP(duration_ps), .kind = KIND_PERIOD },
	{ "warmup", SETUP(warmup_ps), .kind = KIND_TIME },
	{ 0 },
};

static const struct setting class_settings[] = {
	{ "name", CLASS(name), .kind = KIND_TEXT },
	{ "pattern", CLASS(pattern), .kind = KIND_CHOICE, .choices = pattern_names },
	{ "service", CLASS(service), .kind = KIND_CHOICE, .choices = service_names },
	{ "operation", CLASS(operation), .kind = KIND_CHOICE, .choices = operation_names },
	{ "arrivals", CLASS(arrivals), .kind = KIND_CHOICE, .choices = arrivals_names },
	{ "copy", CLASS(copy), .kind = KIND_CHOICE, .choices = answer_names },
	{ "self", CLASS(self), .kind = KIND_CHOICE, .choices = answer_names },
	{ "payload", CLASS(payload), .kind = KIND_PAYLOAD },
	{ "load", CLASS(load), .kind = KIND_LOAD },
	{ "interval", CLASS(interval_ps), .kind = KIND_PERIOD },
	{ "burst", CLASS(burst), .kind = KIND_NUMBER, .min = 1, .max = 65536 },
	{ "sl", CLASS(sl), .kind = KIND_NUMBER, .max = SL_COUNT - 1 },
	{ "depth", CLASS(depth), .kind = KIND_NUMBER, .min = 1, .max = 65536 },
	{ "shift", CLASS(shift), .kind = KIND_NUMBER, .min = 1, .max = LID_UNICAST_TOP },
	{ "mlid", CLASS(mlid), .kind = KIND_NUMBER, .min = LID_MULTICAST_BASE, .max = 0xfffe },
	{ "hot-share", CLASS(hot_share), .kind = KIND_SHARE },
	{ "from", CLASS(from), .kind = KIND_TEXT },
	{ "to", CLASS(to), .kind = KIND_TEXT },
	{ "matrix", CLASS(matrix), .kind = KIND_TEXT },
	{ 0 },
};

void traffic_setup_init(struct traffic_setup *setup)
{
	*setup = (struct traffic_setup){
		.cable_delay_ps = 25 * PS_PER_NS,
		.switch_latency_ps = 100 * PS_PER_NS,
		.adapter_latency_ps = 300 * PS_PER_NS,
		.ack_timeout_ps = PS_PER_MS,
		.queues = QUEUES_VOQ,
		.buffer_bytes = 64 * 1024,
		.classes[0] = { .load = 0.5,
				.burst = 16,
				.depth = 128,
				.shift = 1,
				.mlid = LID_MULTICAST_BASE,
				.hot_share = 0.1 },
		.class_count = 1,
		.seed = 1,
		.warmup_ps = NEVER,
	};
}

/* Ignores letter case and punctuation, so that "All-to-all" is "alltoall". */
static bool is_same_word(const char *typed, const char *word)
{
	for (; *typed; typed++)
		if (!strchr("-_ ", *typed) && strncasecmp(typed, word++, 1) != 0)
			return false;
	return !*word;
}

static bool read_choice(const char *text, const char *const *choices, unsigned int *choice)
{
	for (*choice = 0; choices[*choice]; ++*choice)
		if (is_same_word(text, choices[*choice]))
			return true;
	return false;
}

static bool read_value(const struct setting *setting, const char *text, void *field)
{
	uint64_t number = 0, *time_ps = field;
	uint32_t *bytes = field;
	double *share = field;

	switch (setting->kind) {
	case KIND_CHOICE:
		return read_choice(text, setting->choices, field);
	case KIND_NUMBER:
		if (!text_to_unsigned(text, setting->max, &number))
			return false;
		*(unsigned int *)field = (unsigned int)number;
		return number >= setting->min;
	case KIND_SEED:
		return text_to_unsigned(text, UINT64_MAX, field);
	case KIND_TEXT:
		return snprintf(field, SETTING_TEXT_BYTES, "%s", text) > 0;
	case KIND_SHARE:
		return quantity_read_share(text, share);
	case KIND_LOAD:
		return quantity_read_share(text, share) && *share >= 0.0001;
	case KIND_TIME:
		return value_to_time(text, time_ps);
	case KIND_PERIOD:
		return value_to_time(text, time_ps) && *time_ps >= PS_PER_NS;
	case KIND_TIMEOUT:
		/* The shortest that a queue pair can be given is twice 4.096 us. */
		return value_to_time(text, time_ps) && *time_ps >= 8 * PS_PER_US;
	case KIND_BUFFER:
		return value_to_bytes(text, bytes) && *bytes >= 64 && *bytes <= 16 << 20;
	case KIND_MTU:
		return value_to_bytes(text, bytes) && *bytes >= 256 && *bytes <= 4096 &&
		       !(*bytes & (*bytes - 1));
	case KIND_PAYLOAD:
		return value_to_payload(text, field);
	case KIND_RATE:
		return value_to_rate(text, field);
	case KIND_BUS:
		return value_to_bus(text, field);
	case KIND_SL2VL:
		return value_to_sl2vl(text, field);
	case KIND_VLARB:
		return value_to_vlarb(text, field);
	}
	return false;
}

static int store(const struct setting *setting, void *object, const char *text, struct error *error)
{
	struct error expected;

	if (strlen(text) >= SETTING_TEXT_BYTES)
		return error_set(error, -E2BIG, "%s: longer than %d bytes", setting->name,
				 SETTING_TEXT_BYTES - 1);
	if (read_value(setting, text, (char *)object + setting->offset))
		return 0;
	if (setting->kind == KIND_NUMBER) {
		error_set(&expected, 0, "a whole number from %u to %u", setting->min, setting->max);
	} else if (setting->kind == KIND_CHOICE) {
		error_set(&expected, 0, "one of %s", setting->choices[0]);
		for (const char *const *choice = setting->choices + 1; *choice; choice++)
			error_set(&expected, 0, "%s, %s", expected.text, *choice);
	} else {
		error_set(&expected, 0, "%s", expectations[setting->kind]);
	}
	return error_set(error, -EINVAL, "%s: '%s' is not %s", setting->name, text, expected.text);
}

static const struct setting *find_setting(const struct setting *settings, const char *name)
{
	for (; settings->name; settings++)
		if (!strcasecmp(settings->name, name))
			return settings;
	return NULL;
}

bool traffic_setting_exists(const char *name)
{
	return find_setting(setup_settings, name) || find_setting(class_settings, name);
}

static uint32_t bit_of(const char *name)
{
	return 1U << (find_setting(class_settings, name) - class_settings);
}

bool traffic_class_was_given(const struct traffic_class *class, const char *name)
{
	return (class->given_to_all | class->given_alone) & bit_of(name);
}

bool traffic_class_has_own(const struct traffic_class *class, const char *name)
{
	return class->given_alone & bit_of(name);
}

static int set_in_class(void *context, const char *name, const char *value, struct error *error)
{
	const struct setting *setting = find_setting(class_settings, name);
	struct traffic_class *class = context;

	if (!setting)
		return error_set(error, -ENOENT, "there is no setting '%s'%s", name,
				 find_setting(setup_settings, name) ? " for one class alone" : "");
	class->given_alone |= bit_of(name);
	if (setting->kind == KIND_LOAD)
		class->interval_ps = 0;
	return store(setting, class, value, error);
}

int traffic_setup_set(struct traffic_setup *setup, const char *name, const char *value,
		      struct error *error)
{
	const struct setting *setting = find_setting(setup_settings, name);
	int status = 0;

	if (setting) {
		setup->vls.has_sl2vl |= setting->kind == KIND_SL2VL;
		setup->vls.has_vlarb |= setting->kind == KIND_VLARB;
		setup->vls.has_high_limit |= setting->offset == SETUP(vls.high_limit);
		return store(setting, setup, value, error);
	}
	for (unsigned int i = 0; i < setup->class_count && !status; i++)
		status = set_in_class(&setup->classes[i], name, value, error);
	return status;
}

/* Cuts a list before its next NAME=, so that a value may have commas. Returns the rest or NULL. */
static char *cut_item(char *item)
{
	for (char *comma = strchr(item, ','); comma; comma = strchr(comma + 1, ',')) {
		if (comma[1 + strcspn(comma + 1, ",=")] == '=') {
			*comma = '\0';
			return comma + 1;
		}
	}
	return NULL;
}

static int apply_list(const char *list,
		      int (*set)(void *, const char *name, const char *value, struct error *error),
		      void *context, struct error *error)
{
	char *copy = xstrdup(list), *rest = copy;
	int status = 0;

	while (rest && !status) {
		char *value = rest;

		rest = cut_item(value);
		const char *name = text_trim(strsep(&value, "="));

		status = value ? set(context, name, text_trim(value), error) :
				 error_set(error, -EINVAL, "'%s' is not NAME=VALUE", name);
	}
	free(copy);
	return status;
}

static int set_in_setup(void *context, const char *name, const char *value, struct error *error)
{
	return traffic_setup_set(context, name, value, error);
}

int traffic_setup_apply(struct traffic_setup *setup, const char *list, struct error *error)
{
	return apply_list(list, set_in_setup, setup, error);
}

int traffic_setup_classes(struct traffic_setup *setup, const char *const *lists, size_t count,
			  struct error *error)
{
	struct traffic_class common = setup->classes[0];
	int status = 0;

	if (count > TRAFFIC_MAX_CLASSES)
		return error_set(error, -E2BIG, "more than %d classes", TRAFFIC_MAX_CLASSES);
	common.given_to_all |= common.given_alone;
	common.given_alone = 0;
	setup->class_count = (unsigned int)count;
	for (size_t i = 0; i < count && !status; i++) {
		setup->classes[i] = common;
		status = apply_list(lists[i], set_in_class, &setup->classes[i], error);
	}
	return status;
}
