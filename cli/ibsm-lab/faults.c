/* ibsm-lab unlink, relink and fault. */
#include "cli/common/output.h"
#include "cli/ibsm-lab/commands.h"
#include "sim/faults/script.h"
#include "sim/server/client.h"

/* verb goes before the arguments, unless it is NULL. */
static int send_fault(const struct invocation *call, const char *verb)
{
	json_t *words = verb ? json_pack("[s]", verb) : json_array(), *answer;
	struct error error;

	for (char **word = call->arguments; words && *word; word++) {
		if (json_array_append_new(words, json_string(*word))) {
			json_decref(words);
			words = NULL;
		}
	}
	if (lab_client_ask(json_pack("{ssso}", "command", "fault", "words", words), &answer,
			   &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	if (call->json)
		output_json(answer);
	else
		json_decref(answer);
	return EXIT_SOUND;
}

static int run_named_fault(const struct invocation *call)
{
	return send_fault(call, call->command->name);
}

static int run_fault(const struct invocation *call)
{
	return send_fault(call, NULL);
}

const struct command unlink_command = {
	.name = "unlink",
	.arguments = "NODE PORT",
	.min_arguments = 2,
	.max_arguments = 2,
	.summary = "Pull a cable",
	.examples = "ibsm-lab unlink leaf00 3\n",
	.run = run_named_fault,
};

const struct command relink_command = {
	.name = "relink",
	.arguments = "NODE PORT",
	.min_arguments = 2,
	.max_arguments = 2,
	.summary = "Put a pulled cable back",
	.examples = "ibsm-lab relink leaf00 3\n",
	.run = run_named_fault,
};

const struct command fault_command = {
	.name = "fault",
	.arguments = "FAULT [ARGUMENT...]",
	.min_arguments = 1,
	.max_arguments = SCRIPT_MAX_WORDS,
	.summary = "Break or mend a cable, a node or the delivery of MADs",
	.details =
		"Cables:\n"
		"  unlink NODE PORT, relink NODE PORT, connect NODE PORT NODE PORT\n"
		"  flap NODE PORT COUNT TIME         down and up, once in each TIME\n"
		"  degrade NODE PORT RATE            1x, QDR, 2xEDR or full\n"
		"  errors NODE PORT COUNTER AMOUNT   100 once, or 100/s from now on\n"
		"Nodes:\n"
		"  reboot NODE [TIME], remove NODE, restore NODE, reset-device NODE\n"
		"  mute NODE, unmute NODE, describe NODE TEXT\n"
		"  slow NODE TIME                    each reply is that late; 0 ends it\n"
		"  quirk or no-quirk QUIRK [NODE]    strict-lft-top, fixed-sl2vl, sl2vl-bit-1,\n"
		"                                    fixed-lft, fixed-mft, no-smi-device,\n"
		"                                    adaptive-routing, lasting-hashing,\n"
		"                                    private-lfts, planes or redirects-counters\n"
		"  duplicate-guid NODE NODE          the first takes the second's GUIDs\n"
		"  hosts off|broadcast|ipv4|ipv6\n"
		"Virtual ports, whose GUIDs then name them:\n"
		"  add-vport NODE GUID [shared-lid], remove-vport GUID [NODE]\n"
		"  virtualize [NODE]                 enables them, as another manager would\n"
		"  quirk vport-NAME [NODE]           index-low, pkey-index-low, index-ignored,\n"
		"                                    one-pkey-table, short-pkey-table,\n"
		"                                    own-host-pkeys, port-filters, needs-arming,\n"
		"                                    stuck-host, fixed-lid, cleared-by-zero,\n"
		"                                    never-cleared, silent-changes, generic-traps,\n"
		"                                    forgets-enable, high-indices or all-need-grh\n"
		"MADs, everywhere or from and to NODE:\n"
		"  loss, duplicate, busy, reply-loss or trap-loss CHANCE [NODE]\n"
		"  delay CHANCE TIME [NODE]\n"
		"  quiet                             ends all of these\n"
		"The seed picks any-switch or any-host for NODE, and any-cable for NODE PORT.\n",
	.examples = "ibsm-lab fault loss 5%\n"
		    "ibsm-lab fault flap leaf00 3 30 500ms\n"
		    "ibsm-lab fault errors leaf00 3 SymbolErrorCounter 50/s\n",
	.run = run_fault,
};
