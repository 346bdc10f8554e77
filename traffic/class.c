#include "traffic/class.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

enum { DEFAULT_PAYLOAD_BYTES = 2048 };

#define ONLY(pattern) (1U << PATTERN_##pattern)
#define OPEN_LOOP (~(ONLY(PINGPONG) | ONLY(ALLREDUCE)))

/* Settings that mean something to some patterns only. */
static const struct {
	const char *name;
	unsigned int patterns;
} particular_settings[] = {
	{ "load", OPEN_LOOP },
	{ "interval", OPEN_LOOP },
	{ "arrivals", OPEN_LOOP },
	{ "burst", OPEN_LOOP },
	{ "from", ~(ONLY(ALLREDUCE) | ONLY(MATRIX)) },
	{ "to", ONLY(HOTSPOT) | ONLY(INCAST) | ONLY(PINGPONG) },
	{ "self", ONLY(UNIFORM) | ONLY(HOTSPOT) },
	{ "hot-share", ONLY(HOTSPOT) },
	{ "shift", ONLY(SHIFT) },
	{ "matrix", ONLY(MATRIX) },
	{ "mlid", ONLY(MULTICAST) },
};

uint32_t payload_at(const struct payload *payload, double quantile)
{
	const uint32_t *bytes = payload->bytes;
	unsigned int i = 0;

	switch (payload->shape) {
	case PAYLOAD_RANGE:
		return bytes[0] + (uint32_t)(quantile * (bytes[1] - bytes[0] + 1));
	case PAYLOAD_EXPONENTIAL:
		return (uint32_t)fmin(1 + floor(-log(1 - quantile) * bytes[0]),
				      PAYLOAD_LIMIT_BYTES);
	default:
		while (i + 1 < payload->count && (quantile -= payload->shares[i]) >= 0)
			i++;
		return bytes[i];
	}
}

static uint32_t largest_payload(const struct payload *payload)
{
	uint32_t largest = 0;

	if (payload->shape == PAYLOAD_EXPONENTIAL)
		return PAYLOAD_LIMIT_BYTES;
	for (unsigned int i = 0; i < payload->count; i++)
		largest = MAX(largest, payload->bytes[i]);
	return largest;
}

static unsigned int pattern_of(const struct traffic_class *class)
{
	return *class->matrix && !traffic_class_was_given(class, "pattern") ? PATTERN_MATRIX :
									      class->pattern;
}

static void fill_in(struct traffic_class *class, uint32_t mtu)
{
	class->pattern = pattern_of(class);
	if (class->pattern == PATTERN_ALLREDUCE)
		*class->from = '\0';
	if (!class->payload.count)
		class->payload = (struct payload){ .count = 1,
						   .bytes = { MIN(mtu, DEFAULT_PAYLOAD_BYTES) },
						   .shares = { 1 } };
	bool fits_datagram =
		class->operation == OPERATION_SEND && largest_payload(&class->payload) <= mtu;

	if (class->service == SERVICE_AUTO)
		class->service = fits_datagram || class->pattern == PATTERN_MULTICAST ? SERVICE_UD :
											SERVICE_RC;
	if (class->copy == ANSWER_AUTO)
		class->copy = class->operation == OPERATION_SEND ? ANSWER_YES : ANSWER_NO;
	/* Full load means a link that never idles, which random gaps would not give. */
	if (!traffic_class_was_given(class, "arrivals")) {
		if (traffic_class_was_given(class, "burst"))
			class->arrivals = ARRIVALS_BURSTS;
		else if (class->load == 1 && !class->interval_ps)
			class->arrivals = ARRIVALS_PERIODIC;
	}
	if (!*class->name)
		snprintf(class->name, sizeof(class->name), "%s", pattern_names[class->pattern]);
	text_make_printable(class->name);
}

/* NULL if there is nothing wrong. */
static const char *find_contradiction(const struct traffic_class *class,
				      const struct traffic_setup *setup)
{
	bool is_unreliable = class->service == SERVICE_UD || class->service == SERVICE_UC;
	bool is_closed = !(OPEN_LOOP >> class->pattern & 1);

	if (class->pattern == PATTERN_MULTICAST && class->service != SERVICE_UD)
		return "multicast carries only unreliable datagrams (ud)";
	if (class->service == SERVICE_UD && class->operation != OPERATION_SEND)
		return "unreliable datagrams (ud) have no RDMA";
	if (is_unreliable && class->operation == OPERATION_READ)
		return "RDMA Read needs a reliable service (rc or rd)";
	if (class->pattern == PATTERN_ALLREDUCE && class->operation == OPERATION_READ)
		return "allreduce passes data on with send or write, not with read";
	if (is_closed && is_unreliable && setup->loss > 0)
		return "this pattern would stop at the first loss: use a reliable service (rc or rd)";
	if (class->pattern == PATTERN_MATRIX && !*class->matrix)
		return "the pattern matrix needs a file: give it as matrix";
	if (traffic_class_has_own(class, "burst") && class->arrivals != ARRIVALS_BURSTS)
		return "burst has no effect unless the arrivals are bursts";
	if (traffic_class_has_own(class, "load") && traffic_class_has_own(class, "interval"))
		return "give either a load or an interval";
	return NULL;
}

/*
 * The name of a setting that has no effect on the pattern, or NULL. A setting that was given for
 * all classes needs an effect on only one of them.
 */
static const char *find_unused_setting(const struct traffic_class *class,
				       const struct traffic_setup *setup)
{
	unsigned int all_patterns = 0;

	for (unsigned int i = 0; i < setup->class_count; i++)
		all_patterns |= 1U << pattern_of(&setup->classes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(particular_settings); i++) {
		const char *name = particular_settings[i].name;
		unsigned int patterns =
			traffic_class_has_own(class, name) ? 1U << class->pattern : all_patterns;

		if (traffic_class_was_given(class, name) &&
		    !(particular_settings[i].patterns & patterns))
			return name;
	}
	return NULL;
}

int class_complete(struct traffic_class *class, const struct traffic *traffic, struct error *error)
{
	fill_in(class, traffic->mtu);
	const char *contradiction = find_contradiction(class, &traffic->setup);
	const char *unused_setting = find_unused_setting(class, &traffic->setup);
	uint32_t largest = largest_payload(&class->payload);
	struct packet packet = { .payload_bytes = (uint16_t)MIN(largest, traffic->mtu),
				 .is_first = true };

	if (contradiction)
		return error_set(error, -EINVAL, "%s", contradiction);
	if (unused_setting)
		return error_set(error, -EINVAL, "%s has no effect on the pattern %s",
				 unused_setting, pattern_names[class->pattern]);
	if (class->service == SERVICE_UD && largest > traffic->mtu)
		return error_set(error, -EINVAL,
				 "an unreliable datagram (ud) is one packet, so its payload cannot "
				 "exceed the MTU of %u bytes",
				 traffic->mtu);
	packet.wire_bytes = packet_wire_bytes(&packet, class);
	if (packet_blocks(&packet) > traffic->buffer_blocks)
		return error_set(error, -EINVAL,
				 "a buffer of %u bytes cannot hold a packet, which takes up %u",
				 traffic->setup.buffer_bytes,
				 packet_blocks(&packet) * CREDIT_BLOCK_BYTES);
	return 0;
}
