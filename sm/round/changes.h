/* Tells what came and went between one topology and the next. */
#ifndef SM_ROUND_CHANGES_H
#define SM_ROUND_CHANGES_H

#include "sm/plan/link_damping.h"
#include "sm/subnet/subnet.h"

/* Emits the events, and notes the links that went down or up. False if there were none. */
bool changes_report(struct subnet *subnet, struct link_damping *damping,
		    const struct topology *before, const struct topology *after);

#endif
