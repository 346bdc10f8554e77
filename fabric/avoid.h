/* Marks the cables between switches that routes are to avoid. */
#ifndef FABRIC_AVOID_H
#define FABRIC_AVOID_H

#include "fabric/topology.h"

/* These ignore NO_INDEX and the cables of hosts. */
void avoid_cable(struct topology *topology, uint32_t port);
void avoid_node(struct topology *topology, uint32_t node);

#endif
