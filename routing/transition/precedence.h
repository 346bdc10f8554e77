/*
 * The order of writes between tables on one VL whose turns, old and new together, have no cycle.
 * Such tables can always be reached without invalidating an entry, and the cost of finding the
 * order follows the number of entries that change.
 */
#ifndef ROUTING_TRANSITION_PRECEDENCE_H
#define ROUTING_TRANSITION_PRECEDENCE_H

#include "routing/graph/patch.h"
#include "routing/transition/transition.h"
#include "routing/turns/acyclic_turn_set.h"

/*
 * Adds the steps to a transition. old has the old entries over the new tables. The set holds the
 * turns of both, and gains those of their mixtures.
 *
 * False, with no step added, if broken routes stand in the way: where the order would have a host
 * that is out of reach wait for queued packets, or would lose packets of a working route.
 */
bool precedence_add_steps(struct transition *transition, const struct patch *old,
			  struct acyclic_turn_set *both);

#endif
