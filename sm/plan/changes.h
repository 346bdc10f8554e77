/* Tells what came and went between one topology and the next. */
#ifndef SM_PLAN_CHANGES_H
#define SM_PLAN_CHANGES_H

#include "sm/model/subnet.h"
#include "sm/plan/link_damping.h"

/* Emits the events, and notes the links that went down or up. False if there were none. */
bool changes_report(struct subnet *subnet, struct link_damping *damping,
		    const struct topology *before, const struct topology *after);

#endif
