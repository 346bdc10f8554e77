/*
 * A phase starts with the turns of the tables as they are. An entry moves if the turn set admits
 * the turn that follows its new port, and the turns into that port from every cable that may still
 * hold packets for its LID.
 *
 * Suppose that the old and the new turns have no cycle together, and rank the cables so that all of
 * them lead upward. An entry that moves to a higher rank can go once the next switch has, and one
 * that moves to a lower rank once the switches that send to it have. So every phase makes progress.
 */
#include "routing/transition/phases.h"

#include "base/alloc.h"
#include "routing/transition/precedence.h"
#include "routing/transition/update.h"
#include "routing/turns/scan.h"

enum { MOST_PHASES = 16 };

struct phase {
	const struct wiring *wiring;
	const struct tables *goal;
	struct tables *tables; /* as they will be at the end of the phase */
	struct patch start;    /* as they were when it began */
	struct acyclic_turn_set *turn_set;
	uint32_t *tried; /* by switch: the last attempt in which its entry was looked at */
	uint32_t attempt;
	uint64_t moved;
};

static bool is_pending(const struct phase *phase, uint32_t at, unsigned int lid)
{
	return tables_row(phase->tables, at)[lid] != tables_row(phase->goal, at)[lid];
}

static bool admit_turns(struct phase *phase, uint32_t at, unsigned int lid, uint8_t port)
{
	const struct wiring *wiring = phase->wiring;
	uint32_t exit = wiring_slot(wiring, at, port), next = wiring->neighbours[exit];
	uint8_t then = tables_row(phase->tables, next)[lid];

	if (wiring_next(wiring, next, then) != NO_INDEX &&
	    !acyclic_admit(phase->turn_set, (struct turn){ exit, wiring_slot(wiring, next, then) }))
		return false;
	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint32_t sender = wiring->neighbours[slot], input = wiring->reverses[slot];

		if (wiring_slot(wiring, sender, *patch_entry(&phase->start, sender, lid)) ==
			    input &&
		    !acyclic_admit(phase->turn_set, (struct turn){ input, exit }))
			return false;
	}
	return true;
}

/* A route that works moves only to a switch whose own route works. */
static bool would_lose_packets(const struct phase *phase, uint32_t at, uint32_t next,
			       unsigned int lid)
{
	return !wiring_route_arrives(phase->wiring, phase->tables, next, lid) &&
	       wiring_route_arrives(phase->wiring, phase->tables, at, lid);
}

/*
 * Moves an entry, after the one that its new port leads to. Returns whether both have their goal.
 * Within a trial, the first refusal ends it.
 */
static bool move(struct phase *phase, uint32_t at, unsigned int lid, bool is_in_trial)
{
	uint8_t port = tables_row(phase->goal, at)[lid];
	uint32_t next = wiring_next(phase->wiring, at, port);

	if (!is_pending(phase, at, lid) || phase->tried[at] == phase->attempt)
		return !is_pending(phase, at, lid);
	phase->tried[at] = phase->attempt;
	if (next != NO_INDEX) {
		if ((!move(phase, next, lid, is_in_trial) && is_in_trial) ||
		    would_lose_packets(phase, at, next, lid))
			return false;
		if (!is_in_trial)
			acyclic_begin_trial(phase->turn_set);

		bool fits = admit_turns(phase, at, lid, port);

		if (!(is_in_trial ? fits : acyclic_end_trial(phase->turn_set, fits)))
			return false;
	}
	patch_keep(&phase->start, at, lid);
	tables_row(phase->tables, at)[lid] = port;
	phase->moved++;
	return true;
}

static void move_all_or_none(struct phase *phase, const struct backlog *backlog)
{
	uint64_t moved = phase->moved;
	bool fits = true;

	phase->attempt++;
	acyclic_begin_trial(phase->turn_set);
	for (uint32_t i = 0; fits && i < backlog->count; i++)
		fits = move(phase, backlog->switches[i], backlog->lid, true);
	if (acyclic_end_trial(phase->turn_set, fits))
		return;
	for (uint32_t i = 0; i < backlog->count; i++)
		tables_row(phase->tables, backlog->switches[i])[backlog->lid] =
			*patch_entry(&phase->start, backlog->switches[i], backlog->lid);
	phase->moved = moved;
}

static void move_some(struct phase *phase, const struct backlog *backlog)
{
	phase->attempt++;
	for (uint32_t i = 0; i < backlog->count; i++)
		move(phase, backlog->switches[i], backlog->lid, false);
}

/* LIDs that can finish go first: two that went half way could each keep the other from the rest. */
static bool choose_moves(struct phase *phase, const struct update *update,
			 const struct turns *new_turns)
{
	struct turns *turns = turns_create(phase->wiring, NULL);
	uint64_t moved = phase->moved;

	free(scan_tables(turns, phase->tables));
	acyclic_destroy(phase->turn_set);
	phase->turn_set = acyclic_create(turns);
	acyclic_admit_all(phase->turn_set, new_turns);
	patch_reset(&phase->start, phase->tables);
	if (!acyclic_is_sound(phase->turn_set))
		return false;
	UPDATE_FOR_EACH_BACKLOG(backlog, update)
		if (!update_is_cancelled(update))
			move_all_or_none(phase, backlog);
	UPDATE_FOR_EACH_BACKLOG(backlog, update)
		if (!update_is_cancelled(update))
			move_some(phase, backlog);
	return phase->moved > moved && !update_is_cancelled(update);
}

bool phases_add_steps(struct transition *transition, const struct patch *old,
		      const struct turns *new_turns, const atomic_bool *cancelled)
{
	const struct wiring *wiring = new_turns->wiring;
	struct update update = { .wiring = wiring,
				 .goal = old->base,
				 .now = patch_copy(old, old->base),
				 .cancelled = cancelled };
	struct phase phase = { .wiring = wiring,
			       .goal = old->base,
			       .tables = tables_copy(old->base),
			       .tried = xcalloc(wiring->switch_count, sizeof(*phase.tried)) };
	struct transition steps = { 0 };
	bool goes_on = true;

	patch_write(old, phase.tables);
	update_start(&update);
	for (unsigned int count = 0; goes_on && phase.moved < update.left; count++) {
		size_t first = steps.step_count;

		goes_on = count < MOST_PHASES && choose_moves(&phase, &update, new_turns) &&
			  precedence_add_steps(&steps, &phase.start, phase.turn_set,
					       phase.moved == update.left);
		if (goes_on)
			steps.steps[first].drain_first = count > 0;
	}
	if (goes_on) {
		transition->steps = steps.steps;
		transition->step_count = steps.step_count;
	} else {
		transition_clear(&steps);
	}
	update_finish(&update);
	acyclic_destroy(phase.turn_set);
	patch_clear(&phase.start);
	tables_unref(phase.tables);
	free(phase.tried);
	return goes_on;
}
