/*
 * Finds the turns that routes may take while the steps of a transition are written, in any order
 * within a step. Multicast trees have to stay clear of those turns.
 */
#ifndef ROUTING_TRANSITION_STEP_TURNS_H
#define ROUTING_TRANSITION_STEP_TURNS_H

#include "routing/transition/transition.h"

/* Sets the turns of the first step, and of each later one that needs others. */
void step_turns_find(struct transition *transition, const struct transition_request *request);

#endif
