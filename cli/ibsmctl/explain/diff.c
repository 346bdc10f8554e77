#include "analysis/planned_topology.h"
#include "analysis/topology_diff.h"
#include "base/alloc.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/source.h"

static int print_changes(const struct invocation *call, json_t *changes, bool is_plan)
{
	int status = change_is_fault(json_array_get(changes, 0)) && json_array_size(changes) ?
			     EXIT_UNSOUND :
			     EXIT_SOUND;

	if (call->json)
		output_json(json_incref(changes));
	else if (json_array_size(changes))
		output_rows(changes, "|", "kind|text");
	else if (is_plan)
		output_line("The cables are as planned.");
	else
		output_line("The fabrics are the same%s.",
			    option_given(call, "only") ? " at those nodes" : "");
	json_decref(changes);
	return status;
}

static int choose_in(const struct topology *topology, const char *text, bool *chosen,
		     struct error *error)
{
	struct node_set set;
	int code = node_set_resolve(topology, &text, 1, NODE_SET_MAY_HAVE_GAPS, &set, error);

	for (size_t i = 0; i < set.node_count; i++)
		chosen[set.nodes[i]] = true;
	node_set_clear(&set);
	return code;
}

static int compare(const struct invocation *call, const struct topology *expected,
		   const struct topology *found, bool is_plan)
{
	bool *only_expected = xcalloc(expected->node_count, sizeof(bool));
	bool *only_found = xcalloc(found->node_count, sizeof(bool));
	struct diff_scope scope = { .is_plan = is_plan };
	const char *text;
	int status = 0;

	/* A node that is missing or new is on one side only. */
	for (size_t i = 0; !status && (text = option_nth(call, "only", i)); i++) {
		struct error error;
		int code = choose_in(expected, text, only_expected, NULL);

		if (choose_in(found, text, only_found, &error) && code)
			status = command_fail(EXIT_TROUBLE, "%s", error.text);
		scope.only_expected = only_expected;
		scope.only_found = only_found;
	}
	if (!status)
		status = print_changes(call, topology_diff(expected, found, &scope), is_plan);
	free(only_expected);
	free(only_found);
	return status;
}

static int compare_with_plan(const struct invocation *call, const struct cabling_plan *plan,
			     const struct topology *found)
{
	struct topology *planned;
	struct error error;

	if (planned_topology_create(plan, found, PLAN_ALONE, NULL, &planned, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);

	int status = compare(call, planned, found, true);

	topology_unref(planned);
	return status;
}

static int run(const struct invocation *call)
{
	struct source expected, found = { 0 };
	int status = source_open_path(call, call->arguments[0], SOURCE_CABLES_OR_PLAN, &expected);

	if (!status)
		status = source_open_path(call, call->arguments[1], SOURCE_CABLES, &found);
	if (!status)
		status = expected.cabling_plan ?
				 compare_with_plan(call, expected.cabling_plan, found.topology) :
				 compare(call, expected.topology, found.topology, false);
	source_close(&expected);
	source_close(&found);
	return status;
}

static const struct command_option options[] = {
	{ .name = "only",
	  .value = "NODES",
	  .help = "compare all cables of these nodes, and no others (may be repeated)" },
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.arguments = "EXPECTED [FOUND]",
	.min_arguments = 1,
	.max_arguments = 2,
	.summary = "Compare a dump or a cabling plan with the fabric, or with a dump",
	.details = "Finds miscabled ports, missing and new nodes and cables, and changed rates.\n"
		   "Exits with 1 if there are any; a renamed or replaced node does not count.\n"
		   "A plan is a CSV file with headings such as From,From port,To,To port. It may\n"
		   "cover only a part of the fabric.\n",
	.examples = "ibsmctl dump > good.topo\n"
		    "ibsmctl diff good.topo\n"
		    "ibsmctl diff monday.topo friday.topo\n"
		    "ibsmctl diff rack07.csv\n"
		    "ibsmctl diff cabling.csv --only 'leaf[13-14]'\n",
	.options = options,
	.run = run,
};
