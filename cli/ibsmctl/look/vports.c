/* ibsmctl vports: the SR-IOV functions that the daemon has found. */
#include "base/alloc.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"

/* Whether an argument is the GUID of the function in row. */
static bool names_function(const char *argument, const json_t *row)
{
	uint64_t guid;

	return names_parse_guid(argument, &guid) &&
	       (guid == json_get_guid(row, "port_guid") || guid == json_get_guid(row, "node_guid"));
}

/* Marks the rows whose GUIDs are arguments, and gives the other arguments. To be freed. */
static const char **select_by_guid(const struct invocation *call, const json_t *rows,
				   bool *selected, size_t *count)
{
	const char **others = xcalloc(call->argument_count, sizeof(*others));

	for (size_t i = 0; i < call->argument_count; i++) {
		bool is_function = false;

		for (size_t row = 0; row < json_array_size(rows); row++)
			if (names_function(call->arguments[i], json_array_get(rows, row)))
				is_function = selected[row] = true;
		if (!is_function)
			others[(*count)++] = call->arguments[i];
	}
	return others;
}

static int select_by_host(const struct invocation *call, const char *const *nodes, size_t count,
			  const json_t *rows, bool *selected)
{
	struct node_set set = { 0 };
	struct source source;
	int status = source_open_path(call, NULL, SOURCE_CABLES, &source);

	if (!status)
		status = source_resolve_nodes(&source, nodes, count, NODE_SET_MAY_HAVE_GAPS, &set);
	for (size_t row = 0; !status && row < json_array_size(rows); row++) {
		uint32_t node = topology_find_node(
			source.topology, json_get_guid(json_array_get(rows, row), "guid"));

		selected[row] |= node != NO_INDEX && set.has_node[node];
	}
	node_set_clear(&set);
	source_close(&source);
	return status;
}

static int print_selected(const struct invocation *call, const json_t *functions)
{
	bool *selected = xcalloc(json_array_size(functions) + 1, sizeof(*selected));
	size_t count = 0;
	const char **nodes = select_by_guid(call, functions, selected, &count);
	int status = count ? select_by_host(call, nodes, count, functions, selected) : 0;

	if (!status) {
		struct rows rows = rows_begin(
			call, "HOST|>PORT|>INDEX|PORT GUID|>LID|STATE|PKEYS|DESCRIPTION|PROBLEM",
			"name|port|vport|port_guid|lid|state|pkeys|description|problem");

		for (size_t row = 0; row < json_array_size(functions); row++)
			if (selected[row] || !call->argument_count)
				rows_add(&rows, json_incref(json_array_get(functions, row)));
		rows_end(&rows);
	}
	free(nodes);
	free(selected);
	return status;
}

static int run(const struct invocation *call)
{
	struct reply reply = { 0 };
	int status = client_call(call, "vports", NULL, &reply);

	if (!status)
		status = print_selected(call, reply.items);
	reply_clear(&reply);
	return status;
}

const struct command vports_command = {
	.name = "vports",
	.arguments = "[NODES | GUID...]",
	.max_arguments = ANY_NUMBER,
	.summary = "List virtual ports (SR-IOV functions), and why any is not served",
	.examples = "ibsmctl vports\n"
		    "ibsmctl vports node07\n"
		    "ibsmctl vports 0x0200000000000001 --json\n",
	.run = run,
};
