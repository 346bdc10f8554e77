#include "analysis/topology_diff.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/source.h"

static int print_changes(const struct invocation *call, json_t *changes)
{
	int status = change_is_fault(json_array_get(changes, 0)) && json_array_size(changes) ?
			     EXIT_UNSOUND :
			     EXIT_SOUND;

	if (call->json)
		output_json(json_incref(changes));
	else if (json_array_size(changes))
		output_rows(changes, "|", "kind|text");
	else
		output_line("The fabrics are the same.");
	json_decref(changes);
	return status;
}

static int run(const struct invocation *call)
{
	struct source expected, found = { 0 };
	int status = source_open_path(call, call->arguments[0], SOURCE_CABLES, &expected);

	if (!status)
		status = source_open_path(call, call->arguments[1], SOURCE_CABLES, &found);
	if (!status)
		status = print_changes(call, topology_diff(expected.topology, found.topology));
	source_close(&expected);
	source_close(&found);
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.arguments = "EXPECTED [FOUND]",
	.min_arguments = 1,
	.max_arguments = 2,
	.summary = "Compare a dump with the live fabric, or with another dump",
	.details = "Finds miscabled ports, missing and new nodes and cables, and changed rates.\n"
		   "Exits with 1 if there are any; a renamed or replaced node does not count.\n",
	.examples = "ibsmctl dump > good.topo\n"
		    "ibsmctl diff good.topo\n"
		    "ibsmctl diff monday.topo friday.topo\n",
	.run = run,
};
