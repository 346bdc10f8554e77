/*
 * Most callers bring only a few new turns, and a plain search for each is cheapest. Those that
 * bring many get an ordered graph, which takes long to build but answers most questions at once.
 */
#include "routing/turns/acyclic_turn_set.h"

#include "base/alloc.h"
#include "routing/graph/cdg.h"

enum {
	/* Building the ordered graph costs about as much as this many searches of every lane. */
	SEARCHES_PER_ORDERING = 48,
	SMALLEST_BATCH = 64,
};

struct acyclic_turn_set *acyclic_create(struct turns *turns)
{
	struct acyclic_turn_set *turn_set = xcalloc(1, sizeof(*turn_set));

	turn_set->known = turns;
	turn_set->refused = turns_create_like(turns);
	turn_set->search = turn_search_create(turns);
	return turn_set;
}

void acyclic_destroy(struct acyclic_turn_set *turn_set)
{
	if (!turn_set)
		return;
	turns_destroy(turn_set->known);
	turns_destroy(turn_set->refused);
	turn_search_clear(&turn_set->search);
	cdg_destroy(turn_set->ordered);
	free(turn_set->trial);
	free(turn_set);
}

static bool load_turn(void *cdg, struct turn turn)
{
	cdg_load(cdg, turn.from, turn.to, 1);
	return true;
}

static void drop_order(struct acyclic_turn_set *turn_set)
{
	cdg_destroy(turn_set->ordered);
	turn_set->ordered = NULL;
}

static bool fits(struct acyclic_turn_set *turn_set, struct turn turn)
{
	uint32_t lanes = turn_set->known->lane_count;

	if (!turn_set->ordered && !turn_set->unordered &&
	    turn_set->search.effort > (uint64_t)SEARCHES_PER_ORDERING * lanes) {
		turn_set->ordered = cdg_create(lanes);
		turns_visit(turn_set->known, (struct turn_visitor){ load_turn, turn_set->ordered });
		turn_set->unordered = !cdg_sort(turn_set->ordered);
		if (turn_set->unordered)
			drop_order(turn_set);
	}
	if (turn_set->ordered)
		return cdg_try_add(turn_set->ordered, turn.from, turn.to);
	/* With no order to be had, searches must not go on without end. Refusing is safe. */
	return !turn_set->unordered && turn.from != turn.to &&
	       !turns_lead_to(turn_set->known, turn.to, turn.from, &turn_set->search);
}

bool acyclic_admit(struct acyclic_turn_set *turn_set, struct turn turn)
{
	if (turn_set->lenient || turns_has(turn_set->known, turn))
		return true;
	if (turns_has(turn_set->refused, turn))
		return false;
	if (!fits(turn_set, turn)) {
		/* The cycle may run through a turn that is about to be taken back. */
		if (!turn_set->trial_count)
			turns_add(turn_set->refused, turn);
		return false;
	}
	turns_add(turn_set->known, turn);
	if (turn_set->in_trial)
		*ARRAY_PUSH(turn_set->trial, turn_set->trial_count, turn_set->trial_capacity) =
			turn;
	return true;
}

static bool admit_batch(struct acyclic_turn_set *turn_set, const struct turn *list, size_t count)
{
	struct turns *all = turns_copy(turn_set->known);
	for (size_t i = 0; i < count; i++)
		turns_add(all, list[i]);
	bool fitting = !turns_have_cycle(all);

	if (fitting) {
		turns_merge(turn_set->known, all);
		drop_order(turn_set);
	}
	turns_destroy(all);
	return fitting;
}

void acyclic_admit_each(struct acyclic_turn_set *turn_set, const struct turn *list, size_t count)
{
	size_t done = 0;

	/* Bisection finds the first turn that does not fit. */
	for (size_t batch = count; batch >= SMALLEST_BATCH && done < count; batch /= 2)
		if (admit_batch(turn_set, list + done, batch))
			done += batch;
	for (; done < count; done++)
		acyclic_admit(turn_set, list[done]);
}

static bool admit(void *turn_set, struct turn turn)
{
	return acyclic_admit(turn_set, turn);
}

static bool recognize(void *turn_set, struct turn turn)
{
	return turns_has(((struct acyclic_turn_set *)turn_set)->known, turn);
}

struct turn_visitor acyclic_admitter(struct acyclic_turn_set *turn_set)
{
	return (struct turn_visitor){ admit, turn_set };
}

struct turn_visitor acyclic_recognizer(struct acyclic_turn_set *turn_set)
{
	return (struct turn_visitor){ recognize, turn_set };
}

void acyclic_begin_trial(struct acyclic_turn_set *turn_set)
{
	turn_set->in_trial = true;
}

bool acyclic_end_trial(struct acyclic_turn_set *turn_set, bool keep)
{
	for (size_t i = 0; !keep && i < turn_set->trial_count; i++) {
		turns_remove(turn_set->known, turn_set->trial[i]);
		if (turn_set->ordered)
			cdg_remove(turn_set->ordered, turn_set->trial[i].from,
				   turn_set->trial[i].to);
	}
	turn_set->trial_count = 0;
	turn_set->in_trial = false;
	return keep;
}
