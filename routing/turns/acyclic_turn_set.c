#include "routing/turns/acyclic_turn_set.h"

#include "base/alloc.h"

struct acyclic_turn_set *acyclic_create(struct turns *turns)
{
	struct acyclic_turn_set *turn_set = xcalloc(1, sizeof(*turn_set));

	turn_set->known = turns;
	return turn_set;
}

void acyclic_destroy(struct acyclic_turn_set *turn_set)
{
	if (!turn_set)
		return;
	turns_destroy(turn_set->known);
	turns_destroy(turn_set->refused);
	lane_order_destroy(turn_set->order);
	free(turn_set->trial);
	free(turn_set);
}

bool acyclic_is_sound(struct acyclic_turn_set *turn_set)
{
	if (!turn_set->order && !turn_set->has_cycle) {
		turn_set->order = lane_order_create(turn_set->known);
		turn_set->has_cycle = !turn_set->order;
	}
	return !turn_set->has_cycle;
}

static bool is_refused(const struct acyclic_turn_set *turn_set, struct turn turn)
{
	return turn_set->refused && turns_has(turn_set->refused, turn);
}

static void note_refused(struct acyclic_turn_set *turn_set, struct turn turn)
{
	if (!turn_set->refused)
		turn_set->refused = turns_create_like(turn_set->known);
	turns_add(turn_set->refused, turn);
}

static bool admit_alone(struct acyclic_turn_set *turn_set, struct turn turn)
{
	if (turn_set->lenient || turns_has(turn_set->known, turn))
		return true;
	if (is_refused(turn_set, turn) || !acyclic_is_sound(turn_set))
		return false;
	if (!lane_order_make_room(turn_set->order, turn)) {
		/* The cycle may run through a turn that is about to be taken back. */
		if (!turn_set->trial_count)
			note_refused(turn_set, turn);
		return false;
	}
	turns_add(turn_set->known, turn);
	if (turn_set->in_trial)
		*ARRAY_PUSH(turn_set->trial, turn_set->trial_count, turn_set->trial_capacity) =
			turn;
	return true;
}

bool acyclic_admit(struct acyclic_turn_set *turn_set, struct turn turn)
{
	return admit_alone(turn_set, turn) &&
	       (!turn_set->partner || admit_alone(turn_set->partner, turn));
}

bool acyclic_admit_all(struct acyclic_turn_set *turn_set, const struct turns *turns)
{
	struct turns *known = turn_set->known, *before = turns_copy(known);

	turns_merge(known, turns);

	struct lane_order *order = lane_order_create(known);

	if (order) {
		lane_order_destroy(turn_set->order);
		turn_set->order = order;
	} else {
		turns_clear(known);
		turns_merge(known, before);
	}
	turns_destroy(before);
	return order;
}

void acyclic_admit_each(struct acyclic_turn_set *turn_set, const struct turn *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		acyclic_admit(turn_set, list[i]);
}

static bool admit(void *turn_set, struct turn turn)
{
	return acyclic_admit(turn_set, turn);
}

static bool recognize(void *context, struct turn turn)
{
	const struct acyclic_turn_set *turn_set = context;

	return turns_has(turn_set->known, turn) &&
	       (!turn_set->partner || turns_has(turn_set->partner->known, turn));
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
	for (; turn_set; turn_set = turn_set->partner)
		turn_set->in_trial = true;
}

bool acyclic_end_trial(struct acyclic_turn_set *turn_set, bool keep)
{
	for (; turn_set; turn_set = turn_set->partner) {
		for (size_t i = 0; !keep && i < turn_set->trial_count; i++)
			turns_remove(turn_set->known, turn_set->trial[i]);
		turn_set->trial_count = 0;
		turn_set->in_trial = false;
	}
	return keep;
}
