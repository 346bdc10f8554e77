/* What a manager would still discover of a fabric that has lost cables. */
#ifndef ANALYSIS_REACHABLE_TOPOLOGY_H
#define ANALYSIS_REACHABLE_TOPOLOGY_H

#include "fabric/topology.h"

/* As seen from an end port, or with NO_INDEX the part with the most hosts. LIDs stay as they are.
 */
struct topology *reachable_topology_create(const struct topology *damaged, uint32_t local_port);

#endif
