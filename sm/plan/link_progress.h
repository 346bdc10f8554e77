/* Moves the links of a round's devices through enum link_progress, and wakes their sessions. */
#ifndef SM_PLAN_LINK_PROGRESS_H
#define SM_PLAN_LINK_PROGRESS_H

#include "sm/model/subnet.h"

/* The listed devices become those of the round. topology is the one that was just captured. */
void link_progress_capture(struct subnet *subnet, const struct topology *topology,
			   bool restarts_all);
/* Lists the ports that a new topology gives another LID, which wait until that is stored. */
void link_progress_readdress(struct subnet *subnet, const struct topology *topology);
/* Raises the links that are one stage short of progress. */
void link_progress_raise(struct subnet *subnet, enum link_progress progress);
/* Raises only the links between switches to LINK_PLANNED. They have no LID or key to store. */
void link_progress_plan_switch_links(struct subnet *subnet);
/* Schedules the work that links may have once they have got that far. */
void link_progress_wake(struct subnet *subnet, enum link_progress progress);
/* Whether a link between switches has its routes, and is not Active yet. */
bool link_progress_awaits_switch_link(const struct subnet *subnet);

#endif
