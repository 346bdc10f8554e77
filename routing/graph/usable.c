#include "routing/graph/usable.h"

#include "routing/graph/graph.h"

const struct topology *usable_topology(const struct topology *topology)
{
	uint32_t port = 0;

	while (port < topology->port_count && !topology->ports[port].avoid)
		port++;
	if (port == topology->port_count)
		return topology_ref(topology);
	struct topology *usable = topology_copy(topology);
	struct graph *graph = graph_create(topology);

	for (; port < topology->port_count; port++) {
		if (!topology->ports[port].avoid)
			continue;
		if (graph->port_links[port] == NO_INDEX &&
		    topology_node_of(topology, port)->type == NODE_SWITCH &&
		    topology_peer_switch(topology, port) != NO_INDEX)
			topology_cut(usable, port);
		else
			usable->ports[port].avoid = false;
	}
	graph_destroy(graph);
	return usable;
}
