/* The fabric in Graphviz's language. Nodes are identified by GUID, and names are only labels. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/levels.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/source.h"

#define NODE_ID "\"0x%016" PRIx64 "\""

/* Graphviz expands \N and the like in a label, and entities too. */
static void print_node(const struct node *node, const char *attributes)
{
	printf("\t" NODE_ID " [%slabel=\"", node->guid, attributes);
	for (const char *at = node->description; *at; at++)
		if (*at == '&')
			fputs("&amp;", stdout);
		else
			printf(*at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
	puts("\"]");
}

static void print_switches(const struct topology *topology, const struct levels *levels)
{
	for (uint32_t i = 0; i < topology->switch_count; i++)
		print_node(topology_switch(topology, levels->order[i]), "");
	for (unsigned int level = 0; levels->count > 1 && level < levels->count; level++) {
		puts("\t{\n\t\trank=same");
		for (uint32_t i = 0; i < topology->switch_count; i++)
			if (levels->of_switch[levels->order[i]] == level)
				printf("\t\t" NODE_ID "\n",
				       topology_switch(topology, levels->order[i])->guid);
		puts("\t}");
	}
}

static bool is_shown(const struct node *node, bool shows_hosts)
{
	return node->type == NODE_SWITCH || (shows_hosts && !node->is_aggregation);
}

static int height_of(const struct levels *levels, const struct node *node)
{
	return node->type == NODE_SWITCH ? levels->of_switch[node->switch_index] : -1;
}

/* dot puts an edge's first node above its second, so each cable is printed from its upper end. */
static void print_cable(const struct topology *topology, const struct levels *levels,
			uint32_t index, bool shows_hosts)
{
	const struct port *port = &topology->ports[index], *peer = &topology->ports[port->peer];
	const struct node *from = &topology->nodes[port->node], *to = &topology->nodes[peer->node];
	int fall = height_of(levels, from) - height_of(levels, to);

	if (fall < 0 || (!fall && port->peer < index) || !is_shown(from, shows_hosts) ||
	    !is_shown(to, shows_hosts))
		return;
	printf("\t" NODE_ID " -- " NODE_ID " [%stooltip=\"port %u to port %u", from->guid, to->guid,
	       port->avoid ? "style=dashed, " : "", port->number, peer->number);
	if (port->lanes && port->speed)
		printf(", %ux%s", port->lanes, link_speed_name(port->speed));
	puts("\"]");
}

static void print_graph(const struct source *source, bool shows_hosts)
{
	const struct topology *topology = source->topology;
	struct levels levels;

	levels_find(&levels, source->topology, &source->routing);
	puts("graph fabric {");
	puts(levels.is_tree ? "\tranksep=1.5" : "\tlayout=neato\n\toverlap=scale");
	puts("\tnode [shape=box]");
	print_switches(topology, &levels);
	for (const struct node *node = topology->nodes;
	     node < topology->nodes + topology->node_count; node++)
		if (node->type != NODE_SWITCH && is_shown(node, shows_hosts))
			print_node(node, "shape=ellipse, ");
	for (uint32_t port = 0; port < topology->port_count; port++)
		if (topology->ports[port].peer != NO_INDEX)
			print_cable(topology, &levels, port, shows_hosts);
	puts("}");
	levels_clear(&levels);
}

static int run(const struct invocation *call)
{
	struct source source;

	if (call->json)
		return command_misused(call, "\"nodes\" and \"links\" give the topology as JSON");

	int status = source_open(call, SOURCE_CABLES, &source);
	if (status)
		return status;
	print_graph(&source, !option_given(call, "no-hosts"));
	source_close(&source);
	return EXIT_SOUND;
}

static const struct command_option options[] = {
	{ .name = "no-hosts", .help = "only the switches, and the cables between them" },
	{ 0 },
};

const struct command export_dot_command = {
	.name = "export dot",
	.summary = "Print the fabric as a graph for Graphviz",
	.examples = "ibsmctl export dot | dot -Tsvg > fabric.svg\n"
		    "ibsmctl export dot --dump fabric.topo --no-hosts > switches.dot\n",
	.options = options,
	.shared_options = source_cable_options,
	.run = run,
};
