/* The strategies that choose the next steps of an update. */
#ifndef ROUTING_TRANSITION_ADVANCE_H
#define ROUTING_TRANSITION_ADVANCE_H

#include "routing/transition/update.h"

/*
 * Takes steps that lose no packet, for as long as they make enough progress. The turn set must hold
 * the turns of the present tables, which have no cycle.
 */
void advance_without_loss(struct update *update);

/* Invalidates the entries that conflict with the goal, whose turns the turn set holds. */
void advance_drop_conflicts(struct update *update);
/* Invalidates the conflicting entries, and then writes all that still differs from the goal. */
void advance_by_dropping(struct update *update);

/* For a goal that was allowed a credit loop. It still avoids forwarding loops. */
void advance_by_fronts(struct update *update);

#endif
