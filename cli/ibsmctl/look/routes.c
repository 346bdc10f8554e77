#include <stdlib.h>

#include "analysis/crossings.h"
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

struct crossing_list {
	const struct topology *topology;
	struct rows rows;
	bool lists_pairs;
};

static void add_crossing(void *context, const struct crossing *crossing)
{
	struct crossing_list *list = context;
	const struct topology *topology = list->topology;

	if (list->lists_pairs &&
	    !topology_is_host(topology, topology_find_lid(topology, crossing->lid)))
		return;
	for (size_t i = 0; i < (list->lists_pairs ? crossing->source_count : 1); i++) {
		json_t *row = json_object();

		json_put(row, "from", describe_port(topology, crossing->port));
		json_put(row, "to", describe_port(topology, topology->ports[crossing->port].peer));
		json_put_count(row, "lid", crossing->lid);
		json_put(row, "destination",
			 describe_port(topology, topology_find_lid(topology, crossing->lid)));
		if (list->lists_pairs)
			json_put(row, "source", describe_port(topology, crossing->sources[i]));
		else
			json_put_count(row, "sources", crossing->source_count);
		rows_add(&list->rows, row);
	}
}

static int print_crossings(const struct invocation *call, const struct source *source)
{
	const struct topology *topology = source->topology;
	struct crossing_list list = { .topology = topology,
				      .lists_pairs = option_given(call, "pairs") };
	uint32_t port;

	if (source_find_port(source, call->arguments[0], call->arguments[1], &port))
		return EXIT_TROUBLE;
	if (topology->ports[port].peer == NO_INDEX)
		return command_fail(EXIT_TROUBLE, "%s has no cable",
				    topology_label(topology, port).text);
	if (list.lists_pairs)
		list.rows = rows_begin(call, "FROM|TO|SOURCE|DESTINATION|>LID",
				       "from|to|source|destination|lid");
	else
		list.rows = rows_begin(call, "FROM|TO|>LID|DESTINATION|>SOURCES",
				       "from|to|lid|destination|sources");
	crossings_visit(source->tables, port, add_crossing, &list);
	crossings_visit(source->tables, topology->ports[port].peer, add_crossing, &list);
	rows_end(&list.rows);
	return EXIT_SOUND;
}

static int run(const struct invocation *call)
{
	struct source source;

	if (!call->argument_count && !option_given(call, "to"))
		return command_misused(call, "name a switch, or a destination with --to; "
					     "\"ibsmctl dump --routes\" prints every table");
	if (option_given(call, call->argument_count == 2 ? "to" : "pairs"))
		return command_misused(call, "--pairs is for a cable, and --to is not");

	int status = source_open(call, SOURCE_ROUTES, &source);
	if (!status)
		status =
			(call->argument_count == 2 ? print_crossings : print_routes)(call, &source);
	source_close(&source);
	return status;
}

static const struct command_option options[] = {
	{ .name = "to", .value = "NODE", .help = "only the routes to this node" },
	{ .name = "pairs", .help = "for a cable: each pair of hosts whose route crosses it" },
	{ 0 },
};

const struct command routes_command = {
	.name = "routes",
	.arguments = "[SWITCH | NODE PORT]",
	.max_arguments = 2,
	.summary = "Show the routes of a switch, to a node, or through a cable",
	.examples = "ibsmctl routes leaf01\n"
		    "ibsmctl routes leaf01 21 --pairs\n"
		    "ibsmctl routes --to node17\n",
	.options = options,
	.shared_options = source_options,
	.run = run,
};
