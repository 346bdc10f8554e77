#include "analysis/crossings.h"

#include "base/alloc.h"

/* Walks the routes backwards from the port's switch, so only switches that use it are visited. */
static size_t find_sources(const struct tables *tables, uint32_t port, unsigned int lid,
			   uint32_t *pending, uint32_t *sources)
{
	const struct topology *topology = tables->topology;
	uint32_t first = topology_node_of(topology, port)->switch_index,
		 destination = topology_find_lid(topology, lid);
	size_t pending_count = 1, count = 0;

	pending[0] = first;
	while (pending_count) {
		const struct node *node = topology_switch(topology, pending[--pending_count]);

		for (uint32_t input = node->first_port + 1;
		     input <= node->first_port + node->port_count; input++) {
			uint32_t peer = topology->ports[input].peer,
				 sender = topology_peer_switch(topology, input);

			/* Each switch has one exit per LID, so only first can be met twice. */
			if (sender != NO_INDEX && sender != first &&
			    tables_port(tables, sender, lid) == topology->ports[peer].number)
				pending[pending_count++] = sender;
			else if (peer != NO_INDEX && peer != destination &&
				 topology_is_host(topology, peer))
				sources[count++] = peer;
		}
	}
	return count;
}

void crossings_visit(const struct tables *tables, uint32_t port,
		     void (*visit)(void *context, const struct crossing *crossing), void *context)
{
	const struct topology *topology = tables->topology;
	uint32_t sender = topology_node_of(topology, port)->switch_index;
	uint32_t *pending = xcalloc(topology->switch_count, sizeof(*pending));
	uint32_t *sources = xcalloc(topology->end_port_count, sizeof(*sources));

	for (unsigned int lid = 1; lid <= topology->top_lid; lid++) {
		uint32_t destination = topology_find_lid(topology, lid);

		if (destination == NO_INDEX || destination == port)
			continue;
		if (sender == NO_INDEX && topology_is_host(topology, destination))
			visit(context, &(struct crossing){ port, lid, &port, 1 });
		else if (sender != NO_INDEX &&
			 tables_port(tables, sender, lid) == topology->ports[port].number)
			visit(context, &(struct crossing){
					       port, lid, sources,
					       find_sources(tables, port, lid, pending, sources) });
	}
	free(sources);
	free(pending);
}
