#include "sm/plan/avoid.h"

void avoid_cable(struct topology *topology, uint32_t port)
{
	if (port != NO_INDEX && topology_joins_switches(topology, port))
		topology->ports[port].avoid = topology->ports[topology->ports[port].peer].avoid =
			true;
}

void avoid_node(struct topology *topology, uint32_t node)
{
	for (unsigned int number = 1;
	     node != NO_INDEX && number <= topology->nodes[node].port_count; number++)
		avoid_cable(topology, topology->nodes[node].first_port + number);
}

bool switch_carries_transit(const struct tables *routes, uint64_t guid)
{
	const struct topology *topology = routes->topology;
	uint32_t node = topology_find_node(topology, guid);

	for (unsigned int number = 1;
	     node != NO_INDEX && number <= topology->nodes[node].port_count; number++) {
		uint32_t port = topology->nodes[node].first_port + number;
		uint32_t sender = topology_peer_switch(topology, port);

		for (unsigned int lid = 1; sender != NO_INDEX && lid <= topology->top_lid; lid++) {
			uint32_t host = topology_find_lid(topology, lid);

			if (tables_port(routes, sender, lid) ==
				    topology->ports[topology->ports[port].peer].number &&
			    host != NO_INDEX && topology_is_host(topology, host) &&
			    topology->ports[topology->ports[host].peer].node != node)
				return true;
		}
	}
	return false;
}
