#include "sim/faults/script.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/lines.h"
#include "sim/device/vports.h"
#include "sim/faults/fault_words.h"
#include "sim/faults/faults.h"
#include "sim/faults/vports.h"

enum { SCRIPT_MAX_MEBIBYTES = 16, DEFAULT_REBOOT_US = 1000000 };

static void inject_unlink(const struct fault *fault)
{
	lab_unlink(fault->lab, fault->port);
}

static void inject_relink(const struct fault *fault)
{
	lab_relink(fault->lab, fault->port);
}

static void inject_connect(const struct fault *fault)
{
	lab_connect(fault->lab, fault->port, fault->other_port);
}

static void inject_flap(const struct fault *fault)
{
	lab_flap(fault->lab, fault->port, (unsigned int)fault->count, fault->time_us);
}

static void inject_degrade(const struct fault *fault)
{
	lab_degrade(fault->lab, fault->port, fault->lanes, fault->speed);
}

static void inject_errors(const struct fault *fault)
{
	if (fault->per_second)
		lab_raise_counter(fault->lab, fault->port, fault->counter, fault->count);
	else
		lab_add_to_counter(fault->lab, fault->port, fault->counter, fault->count);
}

static void inject_reboot(const struct fault *fault)
{
	lab_reboot_node(fault->lab, fault->node,
			fault->time_us ? fault->time_us : DEFAULT_REBOOT_US);
}

static void inject_remove(const struct fault *fault)
{
	lab_remove_node(fault->lab, fault->node);
}

static void inject_restore(const struct fault *fault)
{
	lab_restore_node(fault->lab, fault->node);
}

static void inject_reset_device(const struct fault *fault)
{
	lab_reset_device(fault->lab, fault->node);
}

static void inject_mute(const struct fault *fault)
{
	lab_mute(fault->lab, fault->node, true);
}

static void inject_unmute(const struct fault *fault)
{
	lab_mute(fault->lab, fault->node, false);
}

static void inject_slow(const struct fault *fault)
{
	lab_slow_down(fault->lab, fault->node, fault->time_us);
}

static void inject_quirk(const struct fault *fault)
{
	lab_set_quirks(fault->lab, fault->node, fault->quirk, true);
	lab_set_vport_quirks(fault->lab, fault->node, fault->vport_quirk, true);
}

static void inject_no_quirk(const struct fault *fault)
{
	lab_set_quirks(fault->lab, fault->node, fault->quirk, false);
	lab_set_vport_quirks(fault->lab, fault->node, fault->vport_quirk, false);
}

static void inject_duplicate_guid(const struct fault *fault)
{
	lab_duplicate_guid(fault->lab, fault->node, fault->other_node);
}

static void inject_describe(const struct fault *fault)
{
	if (fault->vport != NO_INDEX)
		lab_describe_vport(fault->lab, fault->vport, fault->text);
	else
		lab_describe(fault->lab, fault->node, fault->text);
}

static void inject_add_vport(const struct fault *fault)
{
	lab_add_vport(fault->lab, fault->port, fault->guid, fault->shares_lid);
}

static uint32_t vport_to_remove(const struct fault *fault)
{
	LAB_FOR_EACH_VPORT(vport, fault->lab) {
		const struct lab_port *function = lab_port_at(fault->lab, vport);

		if (function->vport->guid == fault->guid &&
		    (fault->node == NO_INDEX || function->node->index == fault->node))
			return vport;
	}
	return NO_INDEX;
}

static void inject_remove_vport(const struct fault *fault)
{
	if (vport_to_remove(fault) != NO_INDEX)
		lab_remove_vport(fault->lab, vport_to_remove(fault));
}

static void inject_virtualize(const struct fault *fault)
{
	for (uint32_t port = 0; port < fault->lab->topology->port_count; port++)
		if (fault->port == NO_INDEX || fault->port == port)
			lab_enable_virtualization(fault->lab, port, true);
}

static void inject_hosts(const struct fault *fault)
{
	lab_set_hosts(fault->lab, fault->hosts);
}

/* A node's own noise starts as a copy of the fabric's. */
static struct lab_noise *noise_of(const struct fault *fault)
{
	struct lab *lab = fault->lab;

	if (fault->node == NO_INDEX)
		return &lab->noise;
	if (!lab->nodes[fault->node].noise)
		lab_set_noise(lab, fault->node, &lab->noise);
	return lab->nodes[fault->node].noise;
}

static void inject_loss(const struct fault *fault)
{
	noise_of(fault)->loss = fault->chance;
}

static void inject_delay(const struct fault *fault)
{
	noise_of(fault)->delay = fault->chance;
	noise_of(fault)->delay_us = fault->time_us;
}

static void inject_duplicate(const struct fault *fault)
{
	noise_of(fault)->duplicate = fault->chance;
}

static void inject_busy(const struct fault *fault)
{
	noise_of(fault)->busy = fault->chance;
}

static void inject_reply_loss(const struct fault *fault)
{
	noise_of(fault)->reply_loss = fault->chance;
}

static void inject_trap_loss(const struct fault *fault)
{
	noise_of(fault)->trap_loss = fault->chance;
}

static void inject_quiet(const struct fault *fault)
{
	lab_set_noise(fault->lab, NO_INDEX, NULL);
	for (uint32_t node = 0; node < fault->lab->topology->node_count; node++)
		lab_set_noise(fault->lab, node, NULL);
}

static const struct fault_verb verbs[] = {
	{ "unlink", "NODE PORT", inject_unlink },
	{ "relink", "NODE PORT", inject_relink },
	{ "connect", "NODE PORT NODE PORT", inject_connect },
	{ "flap", "NODE PORT COUNT TIME", inject_flap },
	{ "degrade", "NODE PORT RATE", inject_degrade },
	{ "errors", "NODE PORT COUNTER AMOUNT", inject_errors },
	{ "reboot", "NODE [TIME]", inject_reboot },
	{ "remove", "NODE", inject_remove },
	{ "restore", "NODE", inject_restore },
	{ "reset-device", "NODE", inject_reset_device },
	{ "mute", "NODE", inject_mute },
	{ "unmute", "NODE", inject_unmute },
	{ "slow", "NODE TIME", inject_slow },
	{ "quirk", "QUIRK [NODE]", inject_quirk },
	{ "no-quirk", "QUIRK [NODE]", inject_no_quirk },
	{ "duplicate-guid", "NODE NODE", inject_duplicate_guid },
	{ "describe", "NODE TEXT", inject_describe },
	{ "add-vport", "HOST GUID [shared-lid]", inject_add_vport },
	{ "remove-vport", "GUID [NODE]", inject_remove_vport },
	{ "virtualize", "[HOST]", inject_virtualize },
	{ "loss", "CHANCE [NODE]", inject_loss },
	{ "delay", "CHANCE TIME [NODE]", inject_delay },
	{ "duplicate", "CHANCE [NODE]", inject_duplicate },
	{ "busy", "CHANCE [NODE]", inject_busy },
	{ "reply-loss", "CHANCE [NODE]", inject_reply_loss },
	{ "trap-loss", "CHANCE [NODE]", inject_trap_loss },
	{ "quiet", "", inject_quiet },
	{ "hosts", "KIND", inject_hosts },
};

static int read_fault(struct lab *lab, const char *const *words, const struct fault *previous,
		      struct fault *fault, struct error *error)
{
	*fault = (struct fault){ .lab = lab };
	for (size_t i = 0; *words && i < ARRAY_SIZE(verbs); i++)
		if (!strcasecmp(*words, verbs[i].name))
			fault->verb = &verbs[i];
	if (!fault->verb) {
		error_set(error, 0, "there is no fault \"%s\": see ibsm-lab fault --help",
			  *words ? *words : "");
		return -EINVAL;
	}
	return fault_read_arguments(fault, words + 1, previous, error);
}

static int check_cable(const struct fault *fault, struct error *error)
{
	void (*inject)(const struct fault *) = fault->verb->inject;
	bool needs_cable = inject == inject_unlink || inject == inject_relink ||
			   inject == inject_flap || inject == inject_degrade;

	if (needs_cable && !fault->lab->ports[fault->port].cable)
		return error_set(error, -ENOENT, "%s has no cable",
				 topology_label(fault->lab->topology, fault->port).text);
	return 0;
}

/* Only for a single fault: in a script, earlier lines may add and remove functions. */
static int check_vports(const struct fault *fault, struct error *error)
{
	if (fault->verb->inject == inject_remove_vport && vport_to_remove(fault) == NO_INDEX)
		return error_set(error, -ENOENT, "no virtual port%s has the GUID 0x%016" PRIx64,
				 fault->node == NO_INDEX ? "" : " of that node", fault->guid);
	if (fault->verb->inject == inject_add_vport &&
	    !port_free_vport_index(&fault->lab->ports[fault->port]))
		return error_set(error, -ENOSPC, "%s has no room for another virtual port",
				 topology_label(fault->lab->topology, fault->port).text);
	return 0;
}

int script_apply(struct lab *lab, const char *const *words, struct error *error)
{
	struct fault fault;
	int result = read_fault(lab, words, NULL, &fault, error);

	if (!result)
		result = check_cable(&fault, error);
	if (!result)
		result = check_vports(&fault, error);
	if (!result)
		fault.verb->inject(&fault);
	return result;
}

struct timed_fault {
	struct fault fault;
	uint64_t time_us;
};

struct script {
	struct lab *lab;
	struct timed_fault *faults;
	size_t count, capacity;
	struct fault last_with_node; /* its lab is NULL until there is one */
	bool lays_cables;
};

/* Words end at white space, or with the quote that they began with. Fails on too many. */
static bool split_words(char *text, const char **words, size_t capacity)
{
	for (size_t count = 0; count < capacity; count++) {
		text += strspn(text, " \t");
		words[count] = NULL;
		if (!*text)
			return true;

		const char *ends = *text == '"' ? "\"" : *text == '\'' ? "'" : " \t";

		text += *ends != ' ';
		words[count] = text;
		text += strcspn(text, ends);
		if (*text)
			*text++ = '\0';
	}
	return false;
}

static int read_line(void *context, struct line *line)
{
	struct script *script = context;
	const char *words[SCRIPT_MAX_WORDS + 2];
	struct timed_fault timed;
	struct error why;

	if (!split_words(line_without_comment(line), words, ARRAY_SIZE(words)))
		return line_fail(line, "too many words");
	if (!words[0])
		return 0;
	if (fault_read_time(words[0], &timed.time_us, &why) ||
	    read_fault(script->lab, words + 1,
		       script->last_with_node.lab ? &script->last_with_node : NULL, &timed.fault,
		       &why) ||
	    (!script->lays_cables && check_cable(&timed.fault, &why)))
		return line_fail(line, "%s", why.text);
	if (timed.fault.node != NO_INDEX)
		script->last_with_node = timed.fault;
	script->lays_cables |= timed.fault.verb->inject == inject_connect;
	*ARRAY_PUSH(script->faults, script->count, script->capacity) = timed;
	return 0;
}

static void inject_later(void *data)
{
	const struct fault *fault = data;

	fault->verb->inject(fault);
}

int script_load(struct lab *lab, const char *path, struct error *error)
{
	struct script script = { .lab = lab };
	int result = lines_read(path, MEBIBYTES(SCRIPT_MAX_MEBIBYTES), read_line, &script, error);

	/* Adding a microsecond per line keeps faults with equal times in order on any loop. */
	for (size_t i = 0; !result && i < script.count; i++) {
		struct timed_fault *timed = &script.faults[i];

		if (timed->time_us)
			lab_defer(lab, timed->time_us + i, inject_later, &timed->fault,
				  sizeof(timed->fault));
		else
			inject_later(&timed->fault);
	}
	free(script.faults);
	return result;
}
