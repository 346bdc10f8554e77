/*
 * The order of writes between tables on one VL that needs no wait for queued packets. The cost of
 * finding it follows the number of entries that change.
 */
#ifndef ROUTING_TRANSITION_PRECEDENCE_H
#define ROUTING_TRANSITION_PRECEDENCE_H

#include "routing/graph/patch.h"
#include "routing/transition/transition.h"
#include "routing/turns/acyclic_turn_set.h"

/*
 * Appends steps to a transition. old has the old entries over the new tables. The set holds the
 * turns of both, and gains those of their mixtures. Unless these steps end the transition, the last
 * lists its writes too. False, with no step added, if there is no such order, as where the set has
 * a cycle.
 */
bool precedence_add_steps(struct transition *transition, const struct patch *old,
			  struct acyclic_turn_set *both, bool ends_transition);

#endif
