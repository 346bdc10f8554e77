/*
 * When healing is due: once the fabric has been quiet for link_hold_down. Changes that never end,
 * as on a link that flaps, postpone it only so far. A pure state machine; times are passed in.
 */
#ifndef SM_PLAN_HEALING_CLOCK_H
#define SM_PLAN_HEALING_CLOCK_H

#include "sm/plan/topology_change.h"

#define HEALING_NEVER UINT64_MAX

struct healing_clock {
	bool is_pending;
	uint64_t first_change_us; /* of those that healing has not seen */
	uint64_t quiet_at_us, hold_down_us, hold_down_end_us;
};

/* hold_down_end_us is when all cables that came back, and are in use, have proven steady. */
void healing_clock_note(struct healing_clock *clock, const struct topology_change *change,
			uint64_t now_us, uint64_t hold_down_us, uint64_t hold_down_end_us);
/* Asks for a check although nothing has changed. Does nothing if one is pending. */
void healing_clock_ask(struct healing_clock *clock, uint64_t at_us);

uint64_t healing_clock_due_us(const struct healing_clock *clock);
/* Whether it is due although the fabric is not quiet. */
bool healing_clock_is_overdue(const struct healing_clock *clock, uint64_t now_us);

#endif
