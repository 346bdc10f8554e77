/* The order in which nodes are shown to people. */
#ifndef ANALYSIS_NODE_ORDER_H
#define ANALYSIS_NODE_ORDER_H

#include "fabric/topology.h"

/* Every node's index, allocated: switches first, and then by name, with "sw9" before "sw10". */
uint32_t *nodes_by_name(const struct topology *topology);

#endif
