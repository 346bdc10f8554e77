/*
 * The order of writes between sound tables on one VL where queued packets have to be waited for. A
 * wait takes about a second, so each batch between two waits moves as many entries as it can.
 *
 * If the old and the new turns have no cycle together, this always finds an order.
 */
#ifndef ROUTING_TRANSITION_BATCHES_H
#define ROUTING_TRANSITION_BATCHES_H

#include "routing/graph/patch.h"
#include "routing/transition/transition.h"
#include "routing/turns/turns.h"

/*
 * Gives a transition its steps, of which none invalidates an entry. old has the old entries over
 * the new tables, whose turns are given. False, with no step added, if it finds no such order.
 */
bool batches_add_steps(struct transition *transition, const struct patch *old,
		       const struct turns *new_turns, const atomic_bool *cancelled);

#endif
