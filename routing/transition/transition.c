/*
 * Each step takes the entries that can change together: those whose turns, in any mixture with
 * the present ones, close no cycle. A route that works is only moved to a switch whose own route
 * works, so it loses no packet. When no more can change that way, the old entries that conflict
 * with the new tables are dropped, and the rest is written once their packets are gone.
 */
#include "routing/transition/transition.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/transition/advance.h"

/* If no old entry that differs leads to a switch, every mixture is a part of the new tables. */
static bool only_fills_gaps(const struct wiring *wiring, const struct tables *old,
			    const struct tables *new)
{
	uint8_t blank[LFT_BLOCK_LIDS];

	memset(blank, NO_ROUTE, sizeof(blank));
	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		for (unsigned int first = 0; first < new->stride; first += sizeof(blank)) {
			const uint8_t *before = update_entry(old, at, first);
			const uint8_t *after = update_entry(new, at, first);

			if (!memcmp(before, blank, sizeof(blank)) ||
			    !memcmp(before, after, sizeof(blank)))
				continue;
			for (size_t i = 0; i < sizeof(blank); i++)
				if (before[i] != after[i] &&
				    wiring_next(wiring, at, before[i]) != NO_INDEX)
					return false;
		}
	}
	return true;
}

static void write_all_at_once(struct update *update, const struct tables *old)
{
	update_begin_step(update, false);
	for (uint32_t at = 0; update->transition->partial && at < update->wiring->switch_count;
	     at++)
		for (unsigned int lid = 0; lid < old->stride; lid++)
			if (*update_entry(old, at, lid) != *update_entry(update->goal, at, lid))
				update_list_write(update, at, lid,
						  *update_entry(update->goal, at, lid));
}

/* Takes out of the goal whatever would feed a frozen entry, or be fed by it. */
static void isolate_entry(struct update *update, const bool *frozen, uint32_t at, unsigned int lid)
{
	const struct wiring *wiring = update->wiring;

	for (unsigned int port = 1; port < wiring->width; port++) {
		uint32_t other = wiring_next(wiring, at, port);

		if (other != NO_INDEX && !frozen[other] &&
		    (port == *update_entry(update->goal, at, lid) ||
		     wiring_next(wiring, other, *update_entry(update->goal, other, lid)) == at))
			*update_entry(update->goal, other, lid) = NO_ROUTE;
	}
}

/* The turn set holds the turns of the new tables, and then those of the goal too. */
static void isolate_frozen(struct update *update, const struct tables *new, const bool *frozen)
{
	struct mixture both = mixture_create(update->wiring, update->goal, new);

	for (unsigned int lid = 0; lid < new->stride; lid++) {
		acyclic_begin_trial(update->turn_set);
		if (acyclic_end_trial(
			    update->turn_set,
			    mixture_visit(&both, lid, acyclic_admitter(update->turn_set))))
			continue;
		for (uint32_t at = 0; at < update->wiring->switch_count; at++)
			if (frozen[at] &&
			    *update_entry(update->goal, at, lid) != *update_entry(new, at, lid))
				isolate_entry(update, frozen, at, lid);
	}
	mixture_clear(&both);
	update_list_backlogs(update);
}

static void take_steps(struct update *update, const struct tables *new, const bool *frozen)
{
	bool started_safe = update_reset_turns(update, &update->now);

	if (started_safe)
		advance_without_loss(update);
	if (started_safe && !update->left)
		return;
	if (update_reset_turns(update, update->goal)) {
		advance_by_dropping(update);
	} else if (!update->transition->partial || !update_reset_turns(update, new)) {
		advance_by_fronts(update);
	} else if (!started_safe) {
		/* Safe tables can wait for the frozen switches. Unsafe ones cannot. */
		isolate_frozen(update, new, frozen);
		advance_by_dropping(update);
	}
}

/* The new rows, but for the frozen ones. True if that makes a difference, and goal is a copy. */
static bool set_goal(struct tables *goal, const struct tables *old, const struct tables *new,
		     const bool *frozen)
{
	bool partial = false;

	*goal = (struct tables){ new->topology, new->stride, new->ports, new->plan, 0 };
	for (uint32_t at = 0; frozen && at < new->topology->switch_count; at++) {
		if (!frozen[at] || !memcmp(tables_row(old, at), tables_row(new, at), new->stride))
			continue;
		if (!partial)
			*goal = update_copy_rows(new, new);
		partial = true;
		memcpy(tables_row(goal, at), tables_row(old, at), new->stride);
	}
	return partial;
}

void transition_plan(struct transition *transition, const struct tables *old,
		     const struct tables *new, const bool *frozen, unsigned int threads)
{
	struct wiring *wiring = wiring_create(new->topology, threads);
	struct tables goal;
	struct update update = { .wiring = wiring, .transition = transition, .goal = &goal };

	*transition = (struct transition){ .partial = set_goal(&goal, old, new, frozen) };
	if (only_fills_gaps(wiring, old, new)) {
		write_all_at_once(&update, old);
	} else {
		update_start(&update, old);
		take_steps(&update, new, frozen);
		update_finish(&update);
	}
	if (!transition->step_count)
		update_begin_step(&update, false);
	if (transition->partial)
		free(goal.ports);
	wiring_destroy(wiring);
}

/* Without the entries that lead to another switch, except in frozen rows, and without a plan. */
static struct tables strip_trunks(const struct wiring *wiring, const struct tables *held,
				  const bool *frozen)
{
	struct tables bare = update_copy_rows(held, held);

	bare.plan = NULL;
	for (uint32_t at = 0; at < wiring->switch_count; at++)
		for (unsigned int lid = 0; !frozen[at] && lid < bare.stride; lid++)
			if (wiring_next(wiring, at, *update_entry(&bare, at, lid)) != NO_INDEX)
				*update_entry(&bare, at, lid) = NO_ROUTE;
	return bare;
}

uint64_t transition_break_credit_loops(struct tables *held, const bool *frozen,
				       unsigned int threads)
{
	struct wiring *wiring = wiring_create(held->topology, threads);
	struct tables bare = strip_trunks(wiring, held, frozen);
	struct transition drops = { 0 };
	struct update update = { .wiring = wiring, .transition = &drops, .goal = &bare };

	update_start(&update, held);
	if (!update_reset_turns(&update, &update.now) && update_reset_turns(&update, &bare)) {
		advance_drop_conflicts(&update);
		memcpy(held->ports, update.now.ports, (size_t)wiring->switch_count * held->stride);
	}

	uint64_t invalidated = drops.invalidated;

	update_finish(&update);
	transition_clear(&drops);
	free(bare.ports);
	wiring_destroy(wiring);
	return invalidated;
}

void transition_clear(struct transition *transition)
{
	for (size_t i = 0; i < transition->step_count; i++)
		free(transition->steps[i].writes);
	free(transition->steps);
	*transition = (struct transition){ 0 };
}
