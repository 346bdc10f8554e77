/* What a manager would still discover of a fabric that has lost cables. */
#ifndef ANALYSIS_REACHABLE_TOPOLOGY_H
#define ANALYSIS_REACHABLE_TOPOLOGY_H

#include "fabric/topology.h"

/* The part that local_port reaches or, for NO_INDEX, the part with most hosts. LIDs are kept. */
struct topology *reachable_topology_create(const struct topology *damaged, uint32_t local_port);

#endif
