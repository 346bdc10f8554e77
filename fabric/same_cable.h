/* Finds a cable of one topology in another, by the GUIDs and port numbers of its ends. */
#ifndef FABRIC_SAME_CABLE_H
#define FABRIC_SAME_CABLE_H

#include "fabric/topology.h"

/*
 * For a port that has a cable: its index in other, if the same cable is there, or else NO_INDEX.
 * node is the index of its node in other, which may be NO_INDEX.
 */
static inline uint32_t same_cable(const struct topology *topology, uint32_t port,
				  const struct topology *other, uint32_t node)
{
	const struct port *near = &topology->ports[port];

	if (node == NO_INDEX || near->number > other->nodes[node].port_count)
		return NO_INDEX;

	uint32_t counterpart = other->nodes[node].first_port + near->number;
	uint32_t peer = other->ports[counterpart].peer;

	if (peer == NO_INDEX || other->ports[peer].number != topology->ports[near->peer].number ||
	    topology_node_of(other, peer)->guid != topology_node_of(topology, near->peer)->guid)
		return NO_INDEX;
	return counterpart;
}

#endif
