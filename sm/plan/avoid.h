/* Marks the cables between switches that routes are to avoid. */
#ifndef SM_PLAN_AVOID_H
#define SM_PLAN_AVOID_H

#include "fabric/tables.h"

/* These ignore NO_INDEX and the cables of hosts. */
void avoid_cable(struct topology *topology, uint32_t port);
void avoid_node(struct topology *topology, uint32_t node);

/* Whether another switch sends this one packets for hosts that are not its own. */
bool switch_carries_transit(const struct tables *routes, uint64_t guid);

#endif
