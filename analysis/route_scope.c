#include "analysis/route_scope.h"

#include <string.h>

#include "base/alloc.h"
#include "fabric/names.h"

struct tracing {
	const struct tables *tables;
	bool *marks;
	uint16_t *last_lid; /* by switch: the LID that was last followed from it */
};

static void mark_cable(struct tracing *tracing, uint32_t port)
{
	const struct topology *topology = tracing->tables->topology;
	uint32_t ends[] = { port, topology->ports[port].peer };

	for (size_t i = 0; i < ARRAY_SIZE(ends) && ends[i] != NO_INDEX; i++)
		tracing->marks[ends[i]] =
			tracing->marks[topology_node_of(topology, ends[i])->first_port] = true;
}

/* Routes to one LID merge, so each switch is visited once for it. */
static void follow(struct tracing *tracing, uint32_t at, uint16_t lid)
{
	const struct topology *topology = tracing->tables->topology;

	while (at != NO_INDEX && tracing->last_lid[at] != lid) {
		const struct node *node = topology_switch(topology, at);
		unsigned int number = tables_port(tracing->tables, at, lid);

		tracing->last_lid[at] = lid;
		if (number > node->port_count ||
		    (at = topology_peer_switch(topology, node->first_port + number)) == NO_INDEX)
			return;
		if (!tracing->marks[node->first_port + number])
			mark_cable(tracing, node->first_port + number);
	}
}

static bool is_among(const struct topology *topology, const bool *nodes, uint32_t port)
{
	return topology_is_host(topology, port) && (!nodes || nodes[topology->ports[port].node]);
}

/* NULL stands for all hosts. */
static void trace(const struct tables *tables, const bool *sources, const bool *destinations,
		  bool *marks)
{
	const struct topology *topology = tables->topology;
	struct tracing tracing = { tables, marks,
				   xcalloc(topology->switch_count, sizeof(uint16_t)) };
	uint32_t *leaves = xcalloc(topology->switch_count, sizeof(*leaves)), leaf_count = 0;
	bool *is_listed = xcalloc(topology->switch_count, sizeof(bool));

	for (uint32_t port = 0; port < topology->port_count; port++) {
		uint32_t leaf = topology_peer_switch(topology, port);

		if (leaf != NO_INDEX && !is_listed[leaf] && is_among(topology, sources, port)) {
			is_listed[leaf] = true;
			leaves[leaf_count++] = leaf;
		}
	}
	for (uint16_t lid = 1; lid <= topology->top_lid; lid++) {
		uint32_t port = topology_find_lid(topology, lid);

		for (uint32_t i = 0;
		     port != NO_INDEX && is_among(topology, destinations, port) && i < leaf_count;
		     i++)
			follow(&tracing, leaves[i], lid);
	}
	free(is_listed);
	free(leaves);
	free(tracing.last_lid);
}

bool *route_scope(const struct tables *tables, const bool *nodes)
{
	const struct topology *topology = tables->topology;
	struct tracing tracing = { tables, xcalloc(topology->port_count, sizeof(bool)), NULL };
	const struct node *first_host = NULL;
	bool has_several_servers = false;

	for (uint32_t port = 0; port < topology->port_count; port++) {
		const struct node *node = topology_node_of(topology, port);

		if (nodes[topology->ports[port].node])
			mark_cable(&tracing, port);
		if (!is_among(topology, nodes, port))
			continue;
		if (!first_host)
			first_host = node;
		has_several_servers |= strcmp(names_host_of(node->description).text,
					      names_host_of(first_host->description).text) != 0;
	}
	trace(tables, nodes, has_several_servers ? nodes : NULL, tracing.marks);
	if (!has_several_servers)
		trace(tables, NULL, nodes, tracing.marks);
	return tracing.marks;
}
