#include <stdlib.h>

#include "analysis/node_order.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"
#include "protocol/describe.h"

static void add_route(json_t *rows, const struct tables *tables, const struct node *from,
		      unsigned int lid)
{
	const struct topology *topology = tables->topology;
	unsigned int number = tables_port(tables, from->switch_index, lid);
	bool exists = number <= from->port_count;
	json_t *row = json_object();
	struct route route;
	bool arrives = !tables_walk(tables, from->first_port, lid, &route);

	json_put(row, "switch", describe_port(topology, from->first_port));
	json_put_count(row, "lid", lid);
	json_put(row, "destination", describe_port(topology, topology_find_lid(topology, lid)));
	json_put(row, "port", number == NO_ROUTE ? json_null() : json_integer(number));
	json_put(row, "next",
		 describe_port(topology, exists ? topology->ports[from->first_port + number].peer :
						  NO_INDEX));
	json_put(row, "hops", arrives ? json_integer(route.hops) : json_null());
	json_array_append_new(rows, row);
}

/* destination is an end port, or NO_INDEX for all. */
static void add_routes(json_t *rows, const struct tables *tables, const struct node *from,
		       uint32_t destination)
{
	const struct topology *topology = tables->topology;
	unsigned int first = 1, last = topology->top_lid;

	if (destination != NO_INDEX) {
		first = topology->ports[destination].lid;
		last = first + (1U << topology->ports[destination].lmc) - 1;
	}
	for (unsigned int lid = first; lid <= last; lid++)
		if (topology_find_lid(topology, lid) != NO_INDEX)
			add_route(rows, tables, from, lid);
}

static int print_routes(const struct invocation *call, const struct source *source)
{
	const struct topology *topology = source->topology;
	const char *to = option_text(call, "to", NULL);
	uint32_t only = NO_INDEX, destination = NO_INDEX;

	if ((call->argument_count && source_find_node(source, call->arguments[0], &only)) ||
	    (to && source_find_end_port(source, to, &destination)))
		return EXIT_TROUBLE;
	if (only != NO_INDEX && topology->nodes[only].type != NODE_SWITCH)
		return command_misused(
			call, "%s is not a switch; --to shows the routes to it",
			topology_label(topology, topology->nodes[only].first_port).text);

	uint32_t *order = nodes_by_name(source->topology);
	json_t *rows = json_array();

	for (uint32_t i = 0; i < topology->switch_count; i++)
		if (only == NO_INDEX || order[i] == only)
			add_routes(rows, source->tables, &topology->nodes[order[i]], destination);
	free(order);
	print_rows(call, rows, "SWITCH|>LID|DESTINATION|>PORT|NEXT|>HOPS",
		   "switch|lid|destination|port|next|hops");
	return EXIT_SOUND;
}

static int run(const struct invocation *call)
{
	struct source source;

	if (!call->argument_count && !option_given(call, "to"))
		return command_misused(call, "name a switch, or a destination with --to; "
					     "\"ibsmctl dump --routes\" prints every table");

	int status = source_open(call, SOURCE_ROUTES, &source);
	if (!status)
		status = print_routes(call, &source);
	source_close(&source);
	return status;
}

static const struct command_option options[] = {
	{ .name = "to", .value = "NODE", .help = "only the routes to this node" },
	{ 0 },
};

const struct command routes_command = {
	.name = "routes",
	.arguments = "[SWITCH]",
	.max_arguments = 1,
	.summary = "Show a switch's forwarding table, or all routes to one node",
	.examples = "ibsmctl routes leaf01\n"
		    "ibsmctl routes --to node17\n",
	.options = options,
	.shared_options = source_options,
	.run = run,
};
