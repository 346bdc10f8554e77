#include "routing/engines/tree/hosts.h"

#include <string.h>

#include "base/alloc.h"

uint32_t *hosts_find_listed(const struct graph *graph, const struct guid_list *list)
{
	const struct topology *topology = graph->topology;
	uint32_t *places = xcalloc(graph->target_count, sizeof(*places));

	memset(places, 0xff, graph->target_count * sizeof(*places));
	if (!list->count)
		return places;
	uint32_t *port_places = xcalloc(topology->port_count, sizeof(*port_places));

	memset(port_places, 0xff, topology->port_count * sizeof(*port_places));
	for (uint32_t place = (uint32_t)list->count; place--;) {
		uint32_t port = topology_find_end_port(topology, list->guids[place]);
		uint32_t node = topology_find_node(topology, list->guids[place]);

		/* An adapter's GUID is often its first port's too, and then means that port. */
		if (port != NO_INDEX)
			port_places[port] = place;
		else if (node != NO_INDEX)
			for (unsigned int i = 0; i <= topology->nodes[node].port_count; i++)
				port_places[topology->nodes[node].first_port + i] = place;
	}
	for (uint32_t target = 0; target < graph->target_count; target++)
		places[target] = port_places[graph->targets[target].end_port];
	free(port_places);
	return places;
}

bool *hosts_find_compute(const struct graph *graph, const struct routing_options *options)
{
	uint32_t *compute_places = hosts_find_listed(graph, &options->compute_nodes);
	uint32_t *io_places = hosts_find_listed(graph, &options->io_nodes);
	bool *is_compute = xcalloc(graph->target_count, sizeof(*is_compute)), any = false;

	for (uint32_t target = 0; target < graph->target_count; target++) {
		is_compute[target] =
			graph->targets[target].is_host && io_places[target] == NO_INDEX &&
			(!options->compute_nodes.count || compute_places[target] != NO_INDEX);
		any |= is_compute[target];
	}
	for (uint32_t target = 0; !any && target < graph->target_count; target++)
		is_compute[target] = graph->targets[target].is_host;
	free(compute_places);
	free(io_places);
	return is_compute;
}
