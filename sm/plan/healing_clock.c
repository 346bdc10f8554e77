#include "sm/plan/healing_clock.h"

#include "base/alloc.h"
#include "base/loop.h"

/*
 * The quiet time is at least this, even with no hold-down: faults come in bursts, and queued
 * packets need time to leave.
 */
#define LEAST_QUIET_US SECONDS(2)

/*
 * As multiples of the quiet time: how long changes may postpone healing, and how long returning
 * cables may.
 */
enum { LONGEST_WAIT = 2, LONGEST_HOLD = 6 };

static uint64_t quiet_time_us(const struct healing_clock *clock)
{
	return MAX(clock->hold_down_us, LEAST_QUIET_US);
}

void healing_clock_note(struct healing_clock *clock, const struct topology_change *change,
			uint64_t now_us, uint64_t hold_down_us, uint64_t hold_down_end_us)
{
	if (!change->links && !change->end_ports)
		return;
	/* A host is new only once, so waiting for the end of a power-on cannot go on for ever. */
	if (!clock->is_pending || change->new_host)
		clock->first_change_us = now_us;
	clock->is_pending = true;
	clock->hold_down_us = hold_down_us;
	clock->hold_down_end_us = hold_down_end_us;
	/* A cable that was drained or damped has been up for long enough already. */
	if (change->released)
		clock->quiet_at_us = now_us;
	else
		clock->quiet_at_us =
			now_us + (change->gained ? hold_down_us : quiet_time_us(clock));
}

void healing_clock_ask(struct healing_clock *clock, uint64_t at_us)
{
	if (clock->is_pending)
		return;
	clock->is_pending = true;
	clock->first_change_us = clock->quiet_at_us = at_us;
}

uint64_t healing_clock_due_us(const struct healing_clock *clock)
{
	uint64_t first_us = clock->first_change_us, quiet_us = quiet_time_us(clock);

	if (!clock->is_pending)
		return HEALING_NEVER;
	return MAX(MIN(clock->quiet_at_us, first_us + LONGEST_WAIT * quiet_us),
		   MIN(clock->hold_down_end_us, first_us + LONGEST_HOLD * quiet_us));
}

bool healing_clock_is_overdue(const struct healing_clock *clock, uint64_t now_us)
{
	return now_us < MAX(clock->quiet_at_us, clock->hold_down_end_us);
}
