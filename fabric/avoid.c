#include "fabric/avoid.h"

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
