/*
 * The turns of a multicast tree fit beside those of the unicast routes, so any route can move onto
 * such a tree. That makes it possible to clear the way for any other turns that include the tree's.
 *
 * The tree of the first tables is changed, step by step, into that of the goal. At each step the
 * two trees have no cycle of turns together, and the routes that are in the way of the next one
 * move. Once the goal's tree fits, the routes that are in the way of the goal itself move. Each
 * stage keeps as many routes as it can, and uses the tree only for those that find no other way.
 *
 * Routes that need several VLs have no such tree. They approach the goal as far as they find ways,
 * and failing that go by way of similar routes that are safe on one VL.
 */
#include "routing/heal/stages.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/heal/make_room.h"
#include "routing/multicast/spanning.h"
#include "routing/transition/transition.h"
#include "routing/turns/scan.h"

enum { ROUNDS_UNDER_PLAN = 4 };

struct journey {
	const struct routing_input *in;
	const struct wiring *wiring;
	struct stages stages;
	/* By switch, the slot toward the root: in the present tree, the next, and the goal's. */
	uint32_t *uplinks, *next_uplinks, *goal_uplinks;
	uint32_t *order; /* the switches, each after its parent in the goal's tree */
	uint32_t *queue;
	bool *is_queued;
};

/* The same routes as if they were on one VL. It borrows everything. */
static struct tables without_plan(const struct tables *tables)
{
	return (struct tables){ .topology = tables->topology,
				.stride = tables->stride,
				.ports = tables->ports };
}

static const struct tables *present_tables(const struct journey *journey)
{
	return journey->stages.count ? journey->stages.tables[journey->stages.count - 1] :
				       journey->in->previous;
}

static bool is_in_tree(const struct wiring *wiring, const uint32_t *uplinks, uint32_t slot)
{
	return uplinks[wiring_switch_of(wiring, slot)] == slot ||
	       uplinks[wiring->neighbours[slot]] == wiring->reverses[slot];
}

static void add_tree_turns(struct turns *turns, const uint32_t *uplinks)
{
	const struct wiring *wiring = turns->wiring;

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		WIRING_FOR_EACH_CABLE(input, wiring, at) {
			if (!is_in_tree(wiring, uplinks, input))
				continue;
			WIRING_FOR_EACH_CABLE(exit, wiring, at)
				if (exit != input && is_in_tree(wiring, uplinks, exit))
					turns_add(turns,
						  (struct turn){ wiring->reverses[input], exit });
		}
	}
}

/* Hangs the goal's tree, given in next_uplinks, from the roots of the present one. */
static void orient_goal_tree(struct journey *journey)
{
	const struct wiring *wiring = journey->wiring;
	uint32_t count = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		journey->goal_uplinks[at] = NO_INDEX;
		if (journey->uplinks[at] == NO_INDEX)
			journey->order[count++] = at;
	}
	for (uint32_t head = 0; head < count; head++) {
		uint32_t at = journey->order[head];

		WIRING_FOR_EACH_CABLE(slot, wiring, at) {
			if (slot == journey->goal_uplinks[at] ||
			    !is_in_tree(wiring, journey->next_uplinks, slot))
				continue;
			journey->goal_uplinks[wiring->neighbours[slot]] = wiring->reverses[slot];
			journey->order[count++] = wiring->neighbours[slot];
		}
	}
}

/* False if either tables have a credit loop on one VL, or leave no room for a tree. */
static bool find_trees(struct journey *journey, const struct tables *planned_goal)
{
	struct tables start = without_plan(present_tables(journey));
	struct tables goal = without_plan(planned_goal);
	struct multicast_router *first = multicast_router_create(&start, NULL);
	struct multicast_router *last = multicast_router_create(&goal, first);
	bool found = first->deadlock_free && last->deadlock_free;

	for (uint32_t at = 0; at < journey->wiring->switch_count; at++) {
		journey->uplinks[at] = first->trees[0][at].uplink;
		journey->next_uplinks[at] = last->trees[0][at].uplink;
	}
	if (found)
		orient_goal_tree(journey);
	multicast_router_destroy(first);
	multicast_router_destroy(last);
	return found;
}

/* Whether uplinks of the present tree and of the next lead from one switch to another. */
static bool leads_up_to(const struct journey *journey, uint32_t from, uint32_t to)
{
	uint32_t count = 1;

	memset(journey->is_queued, false, journey->wiring->switch_count);
	journey->queue[0] = from;
	for (uint32_t head = 0; head < count; head++) {
		uint32_t at = journey->queue[head];
		const uint32_t slots[] = { journey->uplinks[at], journey->next_uplinks[at] };

		if (at == to)
			return true;
		for (size_t i = 0; i < ARRAY_SIZE(slots) && slots[i] != NO_INDEX; i++) {
			uint32_t parent = journey->wiring->neighbours[slots[i]];

			if (!journey->is_queued[parent])
				journey->queue[count++] = parent;
			journey->is_queued[parent] = true;
		}
	}
	return false;
}

/*
 * As long as the uplinks of both trees form no cycle, all their turns go up and then down. The
 * first switch that differs from the goal can always change. False if none differs.
 */
static bool choose_next_tree(struct journey *journey)
{
	const struct wiring *wiring = journey->wiring;
	bool differs = false;

	memcpy(journey->next_uplinks, journey->uplinks, wiring->switch_count * sizeof(uint32_t));
	for (uint32_t i = 0; i < wiring->switch_count; i++) {
		uint32_t at = journey->order[i], slot = journey->goal_uplinks[at];

		if (slot == journey->uplinks[at])
			continue;
		differs = true;
		if (!leads_up_to(journey, wiring->neighbours[slot], at))
			journey->next_uplinks[at] = slot;
	}
	return differs;
}

/* Takes the tables over. False if there is no room for more stages. */
static bool add_stage(struct journey *journey, struct tables *tables)
{
	struct stages *stages = &journey->stages;

	if (tables_have_same_rows(tables, present_tables(journey)) ||
	    stages->count == MOST_STAGES) {
		tables_unref(tables);
		return stages->count < MOST_STAGES;
	}
	stages->tables[stages->count++] = tables;
	return true;
}

/* Tables that have room on one VL for the wanted turns and the present tree's. Takes wanted over.
 */
static struct tables *clear_way(const struct journey *journey, const struct tables *tables,
				struct turns *wanted)
{
	struct tables on_one_vl = without_plan(tables);
	struct turns *of_tree = turns_create_like(wanted);

	add_tree_turns(of_tree, journey->uplinks);
	turns_merge(wanted, of_tree);

	struct tables *rows =
		make_room(&on_one_vl, wanted, &(struct escape_tree){ journey->uplinks, of_tree });
	struct tables *cleared = tables_under_plan(rows, tables, rows->topology);

	tables_unref(rows);
	turns_destroy(of_tree);
	turns_destroy(wanted);
	return cleared;
}

/* Adds the goal as a stage if it can be written at once. */
static bool go_directly(struct journey *journey, const struct tables *goal)
{
	return transition_is_lossless(present_tables(journey), goal, journey->in->cancelled) &&
	       add_stage(journey, tables_copy(goal));
}

static bool go_by_trees(struct journey *journey, const struct tables *goal)
{
	bool goes_on = find_trees(journey, goal);

	while (goes_on && choose_next_tree(journey)) {
		struct turns *wanted = turns_create(journey->wiring, NULL);

		add_tree_turns(wanted, journey->next_uplinks);
		goes_on = add_stage(journey, clear_way(journey, present_tables(journey), wanted)) &&
			  !routing_is_cancelled(journey->in);
		memcpy(journey->uplinks, journey->next_uplinks,
		       journey->wiring->switch_count * sizeof(uint32_t));
	}
	return goes_on &&
	       add_stage(journey, clear_way(journey, present_tables(journey),
					    scan_on_one_vl(journey->wiring, goal))) &&
	       go_directly(journey, goal);
}

/* Goes as far toward some tables as writes can without a pause. False if that is nowhere. */
static bool go_toward(struct journey *journey, const struct tables *tables)
{
	unsigned int count = journey->stages.count;

	return add_stage(journey, transition_reach_without_loss(present_tables(journey), tables,
								journey->in->cancelled)) &&
	       journey->stages.count > count;
}

/* If it does not arrive, the stages that it added stay. */
static bool go_under_plan(struct journey *journey, const struct tables *goal)
{
	struct turns *wanted = scan_by_plan(journey->wiring, goal);
	bool arrives = false, moves = true;

	for (int round = 0; round < ROUNDS_UNDER_PLAN && moves && !arrives; round++) {
		struct tables *with_room = make_room(present_tables(journey), wanted, NULL);

		moves = go_toward(journey, with_room) || go_toward(journey, goal);
		arrives = moves && go_directly(journey, goal);
		tables_unref(with_room);
	}
	turns_destroy(wanted);
	return arrives;
}

/* Similar routes that are safe on one VL, and leave room for a tree there. */
static struct tables *fit_to_one_vl(struct journey *journey, const struct tables *tables)
{
	struct multicast_router *router = multicast_router_create(tables, NULL);

	for (uint32_t at = 0; at < journey->wiring->switch_count; at++)
		journey->uplinks[at] = router->trees[0][at].uplink;
	multicast_router_destroy(router);
	return clear_way(journey, tables, turns_create(journey->wiring, NULL));
}

static bool go_by_one_vl(struct journey *journey, const struct tables *goal)
{
	struct tables *near_goal = fit_to_one_vl(journey, goal);
	bool fits = false, moves = true;

	for (int round = 0; round < ROUNDS_UNDER_PLAN && moves && !fits; round++) {
		struct tables *near_start = fit_to_one_vl(journey, present_tables(journey));

		fits = go_directly(journey, near_start);
		moves = fits || go_toward(journey, near_start);
		tables_unref(near_start);
	}

	bool arrives = fits &&
		       (go_directly(journey, near_goal) || go_by_trees(journey, near_goal)) &&
		       (go_directly(journey, goal) || go_under_plan(journey, goal));

	tables_unref(near_goal);
	return arrives;
}

struct stages stages_find(const struct routing_input *in, const struct wiring *wiring,
			  const struct tables *goal)
{
	static bool (*const ways[])(struct journey *, const struct tables *) = {
		go_directly,
		go_by_trees,
		go_under_plan,
		go_by_one_vl,
	};
	uint32_t count = wiring->switch_count;
	struct journey journey = {
		.in = in,
		.wiring = wiring,
		.uplinks = xcalloc(count, sizeof(uint32_t)),
		.next_uplinks = xcalloc(count, sizeof(uint32_t)),
		.goal_uplinks = xcalloc(count, sizeof(uint32_t)),
		.order = xcalloc(count, sizeof(uint32_t)),
		.queue = xcalloc(count + 1, sizeof(uint32_t)),
		.is_queued = xcalloc(count, sizeof(bool)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(ways) && !routing_is_cancelled(in); i++) {
		if (ways[i](&journey, goal))
			break;
		stages_clear(&journey.stages);
	}
	free(journey.uplinks);
	free(journey.next_uplinks);
	free(journey.goal_uplinks);
	free(journey.order);
	free(journey.queue);
	free(journey.is_queued);
	return journey.stages;
}

struct tables *stages_take_first(struct stages *stages)
{
	struct tables *first = stages->count ? stages->tables[0] : NULL;

	for (unsigned int i = 1; i < stages->count; i++)
		stages->tables[i - 1] = stages->tables[i];
	stages->count -= stages->count > 0;
	return first;
}

void stages_clear(struct stages *stages)
{
	while (stages->count)
		tables_unref(stages->tables[--stages->count]);
}
