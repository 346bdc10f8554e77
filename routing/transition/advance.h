/* The ways for an update to get on. */
#ifndef ROUTING_TRANSITION_ADVANCE_H
#define ROUTING_TRANSITION_ADVANCE_H

#include "routing/transition/update.h"

/*
 * Takes steps that lose no packet, for as long as that pays. The turn set holds the turns of now,
 * which have no cycle.
 */
void advance_without_loss(struct update *update);

/* Drops the entries that conflict with the goal, whose turns the turn set holds. */
void advance_drop_conflicts(struct update *update);
/* That, and then all the rest. */
void advance_by_dropping(struct update *update);

/* For a goal that was allowed a credit loop: forwarding loops can still be kept away. */
void advance_by_fronts(struct update *update);

#endif
