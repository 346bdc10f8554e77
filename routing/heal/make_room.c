#include "routing/heal/make_room.h"

#include "base/alloc.h"
#include "routing/repair/lid_repair.h"
#include "routing/repair/tree_turns.h"
#include "routing/turns/counted_turns.h"

static struct turns *turns_between_hosts(const struct wiring *wiring, const struct tables *tables)
{
	struct column *column = column_create(wiring);
	struct turns *turns = turns_create(wiring, NULL);

	for (unsigned int lid = 1; lid < wiring->lid_count; lid++) {
		if (!wiring_is_host_lid(wiring, lid))
			continue;
		column_follow(column, tables, lid, FROM_HOSTS);
		for (uint32_t i = 0; i < column->count; i++)
			if (column->hops[column->order[i]] > 1)
				turns_add(turns, column_turn(column, column->order[i]));
	}
	column_destroy(column);
	return turns;
}

struct turn_list {
	const struct turns *except;
	struct turn *turns;
	size_t count, capacity;
};

static bool append_turn(void *context, struct turn turn)
{
	struct turn_list *list = context;

	if (!turns_has(list->except, turn))
		*ARRAY_PUSH(list->turns, list->count, list->capacity) = turn;
	return true;
}

static int compare_uses(const void *a, const void *b, void *context)
{
	const struct counted_turns *counted = context;
	const struct turn *one = a, *other = b;
	int order = COMPARE(counted_turns_uses(counted, *other), counted_turns_uses(counted, *one));

	return order ? order :
		       COMPARE((uint64_t)one->from << 32 | one->to,
			       (uint64_t)other->from << 32 | other->to);
}

/* The turns that most LIDs take come first, so that few entries have to move. */
static struct acyclic_turn_set *choose_turns(const struct wiring *wiring,
					     const struct tables *tables,
					     const struct tables *fresh, const uint16_t *depths)
{
	struct turns *needed = turns_between_hosts(wiring, fresh);
	struct counted_turns counted = counted_turns_create(wiring, tables);
	struct turns *present = counted_turns_in_use(&counted, wiring);
	struct turn_list list = { .except = needed };

	tree_turns_reserve(needed, depths);
	turns_visit(present, (struct turn_visitor){ append_turn, &list });
	if (list.count)
		qsort_r(list.turns, list.count, sizeof(*list.turns), compare_uses, &counted);

	struct acyclic_turn_set *chosen = acyclic_create(needed);

	acyclic_admit_each(chosen, list.turns, list.count);
	counted_turns_clear(&counted);
	turns_destroy(present);
	free(list.turns);
	return chosen;
}

static void reroute_misfits(struct lid_repair *repair, const struct tables *before,
			    unsigned int lid)
{
	const struct column *column = repair->column;
	bool any = false;

	lid_repair_begin(repair, lid);
	for (uint32_t i = 1; i < column->count; i++) {
		uint32_t at = column->order[i];

		if (column->hops[at] < 2 ||
		    turns_has(repair->turn_set->known, column_turn(column, at)))
			continue;
		*lid_repair_entry(repair, at) = NO_ROUTE;
		any = true;
	}
	if (any)
		lid_repair_survey(repair);
	if (any && !lid_repair_force_rest(repair)) {
		for (uint32_t at = 0; at < repair->wiring->switch_count; at++)
			*lid_repair_entry(repair, at) = tables_row(before, at)[lid];
		lid_repair_survey(repair);
	}
	lid_repair_end(repair);
}

struct tables *make_room_for_fresh(const struct wiring *wiring, const struct tables *tables,
				   const struct tables *fresh, const uint16_t *depths)
{
	struct acyclic_turn_set *chosen = choose_turns(wiring, tables, fresh, depths);
	struct tables *copy = tables_copy(tables);
	struct lid_repair *repair = lid_repair_create(copy, chosen, NULL);

	for (unsigned int lid = 1; lid < wiring->lid_count; lid++)
		if (wiring->deliveries[lid] != NO_INDEX)
			reroute_misfits(repair, tables, lid);
	lid_repair_destroy(repair);
	acyclic_destroy(chosen);
	return copy;
}
