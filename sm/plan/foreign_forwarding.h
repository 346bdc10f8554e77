/* What a round does about switches that do not forward by their LFTs, and what it says of them. */
#ifndef SM_PLAN_FOREIGN_FORWARDING_H
#define SM_PLAN_FOREIGN_FORWARDING_H

#include "sm/model/subnet.h"
#include "sm/plan/problems.h"

/*
 * Whether this manager must not become master, because a switch that it may not write carries
 * traffic or is its way into the fabric. Any other such switch is only left out.
 */
bool foreign_forwarding_bars_mastership(const struct subnet *subnet);

/* has_written: as master. Returns whether the routes that were proven are those that forward. */
bool foreign_forwarding_review(const struct subnet *subnet, bool has_written, bool is_rehearsal,
			       struct problems *problems);

#endif
