#include "routing/transition/advance.h"

#include "base/alloc.h"

enum {
	/*
	 * After PATIENT_STEPS, each step must move one in LEAST_PROGRESS of the entries that are
	 * left.
	 */
	PATIENT_STEPS = 12,
	LEAST_PROGRESS = 8,
	/*
	 * For so few entries, admitting their turns one by one is quicker than one search of all
	 * turns for a cycle.
	 */
	FEW_ENTRIES = 64,
	SLOTS_PER_ENTRY = 8,
};

enum proposal { NOTHING, FRONT, ALL_DUE };

static uint32_t goal_next(const struct update *update, uint32_t at, unsigned int lid)
{
	return wiring_next(update->wiring, at, update_goal(update, at, lid));
}

/* Whether no packet is lost if an entry changes now. */
static bool is_due(const struct update *update, uint32_t at, unsigned int lid)
{
	uint32_t next = goal_next(update, at, lid);

	return next == NO_INDEX || update_arrives(update, next, lid) ||
	       !update_arrives(update, at, lid);
}

/*
 * An entry is in the front if all later entries of its new route have their goal. Such entries can
 * change together with no forwarding loop.
 */
static bool is_in_front(const struct update *update, uint32_t at, unsigned int lid)
{
	for (unsigned int hop = 0; hop < ROUTE_MAX_HOPS; hop++) {
		at = goal_next(update, at, lid);
		if (at == NO_INDEX)
			return true;
		if (*patch_entry(&update->now, at, lid) != update_goal(update, at, lid))
			break;
	}
	return false;
}

static void propose(struct update *update, const struct backlog *backlog, enum proposal proposal)
{
	for (uint32_t i = 0; i < backlog->count; i++) {
		uint32_t at = backlog->switches[i];
		bool moves = proposal != NOTHING && is_due(update, at, backlog->lid) &&
			     (proposal == ALL_DUE || is_in_front(update, at, backlog->lid));

		*patch_entry(&update->next, at, backlog->lid) =
			moves ? update_goal(update, at, backlog->lid) :
				*patch_entry(&update->now, at, backlog->lid);
	}
}

static bool has_proposal(const struct update *update, const struct backlog *backlog)
{
	for (uint32_t i = 0; i < backlog->count; i++)
		if (*patch_entry(&update->next, backlog->switches[i], backlog->lid) !=
		    *patch_entry(&update->now, backlog->switches[i], backlog->lid))
			return true;
	return false;
}

static void propose_fewer(struct update *update, const struct backlog *backlog)
{
	unsigned int lid = backlog->lid;

	if (update->goal->vl_plan) {
		propose(update, backlog, FRONT);
		if (update_admit(update, backlog) && has_proposal(update, backlog))
			return;
	}
	propose(update, backlog, NOTHING);
	/* The front goes first, or an entry behind it could hold it up. */
	for (int front = 1; front >= 0; front--) {
		for (uint32_t i = 0; i < backlog->count; i++) {
			uint32_t at = backlog->switches[i];

			if (is_in_front(update, at, lid) == front && is_due(update, at, lid))
				update_admit_entry(update, &update->next, at, lid,
						   update_goal(update, at, lid));
		}
	}
}

static bool admit_all_at_once(struct update *update)
{
	struct turns *all = turns_create_like(update->turn_set->known);

	UPDATE_FOR_EACH_BACKLOG(backlog, update)
		if (!update_is_cancelled(update))
			update_visit(update, backlog, turns_collector(all));

	bool fits = !update_is_cancelled(update) && acyclic_admit_all(update->turn_set, all);

	turns_destroy(all);
	return fits;
}

/* Leaves the step's entries in next, and their turns in the turn set. */
static void choose_step(struct update *update)
{
	UPDATE_FOR_EACH_BACKLOG(backlog, update)
		propose(update, backlog, ALL_DUE);
	if (update->left > FEW_ENTRIES + update->wiring->slot_count / SLOTS_PER_ENTRY &&
	    admit_all_at_once(update))
		return;
	UPDATE_FOR_EACH_BACKLOG(backlog, update)
		if (update_is_cancelled(update))
			propose(update, backlog, NOTHING);
		else if (!update_admit(update, backlog))
			propose_fewer(update, backlog);
}

/*
 * Whether queued packets must be gone before the next step. lingering gathers the turns since the
 * last wait. Under a VL plan the turns of such packets are unknown, so they are always waited for.
 */
static bool needs_wait(struct update *update, struct turns *lingering)
{
	if (!update->straggler_count)
		turns_clear(lingering);
	turns_merge(lingering, update->turn_set->known);
	if (!update->straggler_count || update->goal->vl_plan)
		return update->straggler_count;
	for (size_t i = 0; i < update->straggler_count; i++) {
		const struct transition_write *earlier = &update->stragglers[i];

		mixture_visit_onward(&update->mixture, earlier->switch_index, earlier->port,
				     earlier->lid, turns_collector(lingering));
	}
	if (!turns_have_cycle(lingering))
		return false;
	turns_clear(lingering);
	turns_merge(lingering, update->turn_set->known);
	return true;
}

/*
 * Whether to invalidate the remaining entries, which needs only one wait, where an order without
 * loss may need many. That costs nothing if none of their routes works, and is the lesser harm
 * while a host is unreachable.
 */
static bool is_better_dropped(const struct update *update)
{
	bool is_last = true, any_works = false, host_is_cut_off = false;

	UPDATE_FOR_EACH_BACKLOG(backlog, update) {
		for (uint32_t i = 0; i < backlog->count; i++) {
			uint32_t at = backlog->switches[i];
			uint8_t goal = update_goal(update, at, backlog->lid);
			bool works = update_arrives(update, at, backlog->lid);

			any_works |= works;
			is_last &= *patch_entry(&update->next, at, backlog->lid) == goal;
			host_is_cut_off |= !works && goal != NO_ROUTE &&
					   wiring_is_host_lid(update->wiring, backlog->lid);
		}
	}
	return !is_last && (!any_works || host_is_cut_off) && !update->transition->partial;
}

void advance_without_loss(struct update *update)
{
	struct turns *lingering = turns_create_like(update->turn_set->known);
	bool waits = false;

	while (update->left && !update_is_cancelled(update)) {
		choose_step(update);
		waits = needs_wait(update, lingering) || waits;
		if (waits && is_better_dropped(update))
			break;
		uint64_t moved = update_take_step(update, waits);

		if ((!moved && update->turns_are_exact) ||
		    (update->transition->step_count > PATIENT_STEPS &&
		     moved * LEAST_PROGRESS < update->left))
			break;
		waits = waits && !moved;
		/*
		 * Releasing the turns that are no longer used costs a scan, so it is done only when
		 * the step was stuck or much is left.
		 */
		if (update->left && (!moved || update->left > update->goal->stride))
			update_reset_turns_to_now(update);
	}
	turns_destroy(lingering);
}

/*
 * Takes steps without checking for credit loops. The entries that no step takes would break a
 * working route, and are left for the last step.
 */
static void advance_unchecked(struct update *update, enum proposal proposal, bool waits_first)
{
	for (;; waits_first = false) {
		UPDATE_FOR_EACH_BACKLOG(backlog, update)
			propose(update, backlog, proposal);
		if (!update_take_step(update, waits_first))
			break;
	}
	if (update->left && !update->transition->partial)
		update_begin_step(update, waits_first);
}

void advance_by_fronts(struct update *update)
{
	advance_unchecked(update, FRONT, false);
}

/* Leaves in next the entries to drop. ports has room for those that they have now. */
static void choose_drops(struct update *update, const struct backlog *backlog, uint8_t *ports)
{
	unsigned int lid = backlog->lid;

	for (uint32_t i = 0; i < backlog->count; i++) {
		ports[i] = *patch_entry(&update->now, backlog->switches[i], lid);
		*patch_entry(&update->next, backlog->switches[i], lid) =
			update_goal(update, backlog->switches[i], lid);
	}
	bool fits = update_admit(update, backlog);

	for (uint32_t i = 0; !fits && i < backlog->count; i++)
		if (wiring_next(update->wiring, backlog->switches[i], ports[i]) != NO_INDEX)
			*patch_entry(&update->now, backlog->switches[i], lid) = NO_ROUTE;
	for (uint32_t i = 0; !fits && !update->goal->vl_plan && i < backlog->count; i++)
		update_admit_entry(update, &update->now, backlog->switches[i], lid, ports[i]);
	for (uint32_t i = 0; i < backlog->count; i++) {
		uint8_t *now = patch_entry(&update->now, backlog->switches[i], lid);

		*patch_entry(&update->next, backlog->switches[i], lid) = *now;
		*now = ports[i];
	}
	for (uint32_t i = 0; i < backlog->count; i++)
		update->transition->invalidated +=
			*patch_entry(&update->next, backlog->switches[i], lid) != ports[i] &&
			update_arrives(update, backlog->switches[i], lid);
}

void advance_drop_conflicts(struct update *update)
{
	uint8_t *ports = xmalloc(update->wiring->switch_count);

	UPDATE_FOR_EACH_BACKLOG(backlog, update)
		choose_drops(update, backlog, ports);
	free(ports);
	update_take_step(update, false);
}

void advance_by_dropping(struct update *update)
{
	advance_drop_conflicts(update);
	advance_unchecked(update, ALL_DUE, update->straggler_count > 0);
}
