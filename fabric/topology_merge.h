/* Makes a topology from the last one and the few nodes that changed, without sorting it again. */
#ifndef FABRIC_TOPOLOGY_MERGE_H
#define FABRIC_TOPOLOGY_MERGE_H

#include "fabric/topology.h"

/*
 * The nodes of from that are not dropped, with the cables between them, and all nodes of added. A
 * node that is in both must be dropped. dropped is by node index. The caller sets the origin.
 */
struct topology *topology_merge(const struct topology *from, const bool *dropped,
				const struct topology *added);

#endif
