/*
 * A batch starts with the turns of the tables as they are. An entry moves if the turn set admits
 * the turn that follows its new port, and the turns into that port from every cable that may still
 * hold packets for its LID.
 *
 * Suppose that the old and the new turns have no cycle together, and rank the cables so that all of
 * them lead upward. An entry that moves to a higher rank can go once the next switch has, and one
 * that moves to a lower rank once the switches that send to it have. So every batch makes progress.
 */
#include "routing/transition/batches.h"

#include "base/alloc.h"
#include "routing/transition/precedence.h"
#include "routing/transition/update.h"
#include "routing/turns/scan.h"

/* Beyond this many batches, go on only if they are sure to reach the goal. */
enum { MOST_UNSURE_BATCHES = 16 };

struct batch {
	const struct wiring *wiring;
	const struct tables *goal;
	struct tables *tables; /* as they will be at the end of the batch */
	struct patch start;    /* as they were when it began */
	struct acyclic_turn_set *turn_set;
	uint32_t *tried; /* by switch: the last attempt in which its entry was looked at */
	uint32_t attempt;
	uint64_t moved;
	bool is_sure; /* the turns of the goal fit beside those that the batch began with */
};

static bool is_pending(const struct batch *batch, uint32_t at, unsigned int lid)
{
	return tables_row(batch->tables, at)[lid] != tables_row(batch->goal, at)[lid];
}

/* The next switch is written first where that matters, so only its new port counts. */
static bool admit_turns(struct batch *batch, uint32_t at, unsigned int lid, uint8_t port)
{
	struct mixture at_end = mixture_on_one_vl(batch->wiring, batch->tables, NULL);
	struct mixture all_along = mixture_on_one_vl(batch->wiring, batch->tables, &batch->start);
	struct turn_visitor admitter = acyclic_admitter(batch->turn_set);

	return mixture_visit_onward(&at_end, at, port, lid, admitter) &&
	       mixture_visit_inputs(&all_along, at, port, lid, admitter);
}

/* A route that works moves only to a switch whose own route works. */
static bool would_lose_packets(const struct batch *batch, uint32_t at, uint32_t next,
			       unsigned int lid)
{
	return !wiring_route_arrives(batch->wiring, batch->tables, next, lid) &&
	       wiring_route_arrives(batch->wiring, batch->tables, at, lid);
}

/*
 * Moves an entry, after the one that its new port leads to. Returns whether both have their goal.
 * Within a trial, the first refusal ends it.
 */
static bool move(struct batch *batch, uint32_t at, unsigned int lid, bool is_in_trial)
{
	uint8_t port = tables_row(batch->goal, at)[lid];
	uint32_t next = wiring_next(batch->wiring, at, port);

	if (!is_pending(batch, at, lid) || batch->tried[at] == batch->attempt)
		return !is_pending(batch, at, lid);
	batch->tried[at] = batch->attempt;
	if (next != NO_INDEX) {
		if ((!move(batch, next, lid, is_in_trial) && is_in_trial) ||
		    would_lose_packets(batch, at, next, lid))
			return false;
		if (!is_in_trial)
			acyclic_begin_trial(batch->turn_set);

		bool fits = admit_turns(batch, at, lid, port);

		if (!(is_in_trial ? fits : acyclic_end_trial(batch->turn_set, fits)))
			return false;
	}
	patch_keep(&batch->start, at, lid);
	tables_row(batch->tables, at)[lid] = port;
	batch->moved++;
	return true;
}

static void move_all_or_none(struct batch *batch, const struct backlog *backlog)
{
	uint64_t moved = batch->moved;
	bool fits = true;

	batch->attempt++;
	acyclic_begin_trial(batch->turn_set);
	for (uint32_t i = 0; fits && i < backlog->count; i++)
		fits = move(batch, backlog->switches[i], backlog->lid, true);
	if (acyclic_end_trial(batch->turn_set, fits))
		return;
	for (uint32_t i = 0; i < backlog->count; i++)
		tables_row(batch->tables, backlog->switches[i])[backlog->lid] =
			*patch_entry(&batch->start, backlog->switches[i], backlog->lid);
	batch->moved = moved;
}

static void move_some(struct batch *batch, const struct backlog *backlog)
{
	batch->attempt++;
	for (uint32_t i = 0; i < backlog->count; i++)
		move(batch, backlog->switches[i], backlog->lid, false);
}

/* LIDs that can finish go first: two that went half way could each keep the other from the rest. */
static bool choose_moves(struct batch *batch, const struct update *update,
			 const struct turns *new_turns)
{
	struct turns *turns = turns_create(batch->wiring, NULL);
	uint64_t moved = batch->moved;

	free(scan_tables(turns, batch->tables));
	acyclic_destroy(batch->turn_set);
	batch->turn_set = acyclic_create(turns);
	batch->is_sure = acyclic_admit_all(batch->turn_set, new_turns);
	patch_reset(&batch->start, batch->tables);
	if (!acyclic_is_sound(batch->turn_set))
		return false;
	UPDATE_FOR_EACH_BACKLOG(backlog, update)
		if (!update_is_cancelled(update))
			move_all_or_none(batch, backlog);
	UPDATE_FOR_EACH_BACKLOG(backlog, update)
		if (!update_is_cancelled(update))
			move_some(batch, backlog);
	return batch->moved > moved && !update_is_cancelled(update);
}

bool batches_add_steps(struct transition *transition, const struct patch *old,
		       const struct turns *new_turns, const atomic_bool *cancelled)
{
	const struct wiring *wiring = new_turns->wiring;
	struct update update = { .wiring = wiring,
				 .goal = old->base,
				 .now = patch_copy(old, old->base),
				 .cancelled = cancelled };
	struct batch batch = { .wiring = wiring,
			       .goal = old->base,
			       .tables = tables_copy(old->base),
			       .tried = xcalloc(wiring->switch_count, sizeof(*batch.tried)) };
	struct transition steps = { 0 };
	bool goes_on = true;

	patch_write(old, batch.tables);
	update_start(&update);
	for (unsigned int count = 0; goes_on && batch.moved < update.left; count++) {
		size_t first = steps.step_count;

		goes_on = (count < MOST_UNSURE_BATCHES || batch.is_sure) &&
			  choose_moves(&batch, &update, new_turns) &&
			  precedence_add_steps(&steps, &batch.start, batch.turn_set,
					       batch.moved == update.left);
		if (goes_on)
			steps.steps[first].waits_first = count > 0;
	}
	if (goes_on) {
		transition->steps = steps.steps;
		transition->step_count = steps.step_count;
	} else {
		transition_clear(&steps);
	}
	update_finish(&update);
	acyclic_destroy(batch.turn_set);
	patch_clear(&batch.start);
	tables_unref(batch.tables);
	free(batch.tried);
	return goes_on;
}
