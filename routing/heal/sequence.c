/*
 * The turns of a multicast tree fit beside those of the unicast routes, so any route can move onto
 * such a tree. That makes it possible to clear the way for any other turns that include the tree's.
 *
 * The tree of the first tables is changed, step by step, into that of the goal. At each step the
 * two trees have no cycle of turns together, and the routes that are in the way of the next one
 * move. Once the goal's tree fits, the routes that are in the way of the goal itself move. All
 * interim tables keep as many routes as they can, and use the tree only for those that find no
 * other way.
 *
 * Routes that need several VLs have no such tree. They approach the goal as far as they find ways,
 * and failing that go by way of similar routes that are safe on one VL.
 */
#include "routing/heal/sequence.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/heal/make_room.h"
#include "routing/multicast/spanning.h"
#include "routing/transition/transition.h"
#include "routing/turns/scan.h"

enum { ROUNDS_UNDER_PLAN = 4 };

struct way_search {
	const struct routing_input *in;
	const struct wiring *wiring;
	struct table_sequence sequence;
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

static const struct tables *present_tables(const struct way_search *way_search)
{
	return way_search->sequence.count ?
		       way_search->sequence.tables[way_search->sequence.count - 1] :
		       way_search->in->previous;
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
static void orient_goal_tree(struct way_search *way_search)
{
	const struct wiring *wiring = way_search->wiring;
	uint32_t count = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		way_search->goal_uplinks[at] = NO_INDEX;
		if (way_search->uplinks[at] == NO_INDEX)
			way_search->order[count++] = at;
	}
	for (uint32_t head = 0; head < count; head++) {
		uint32_t at = way_search->order[head];

		WIRING_FOR_EACH_CABLE(slot, wiring, at) {
			if (slot == way_search->goal_uplinks[at] ||
			    !is_in_tree(wiring, way_search->next_uplinks, slot))
				continue;
			way_search->goal_uplinks[wiring->neighbours[slot]] = wiring->reverses[slot];
			way_search->order[count++] = wiring->neighbours[slot];
		}
	}
}

/* False if either tables have a credit loop on one VL, or leave no room for a tree. */
static bool find_trees(struct way_search *way_search, const struct tables *planned_goal)
{
	struct tables start = without_plan(present_tables(way_search));
	struct tables goal = without_plan(planned_goal);
	struct multicast_router *first = multicast_router_create(&start, NULL);
	struct multicast_router *last = multicast_router_create(&goal, first);
	bool found = first->deadlock_free && last->deadlock_free;

	for (uint32_t at = 0; at < way_search->wiring->switch_count; at++) {
		way_search->uplinks[at] = first->trees[0][at].uplink;
		way_search->next_uplinks[at] = last->trees[0][at].uplink;
	}
	if (found)
		orient_goal_tree(way_search);
	multicast_router_destroy(first);
	multicast_router_destroy(last);
	return found;
}

/* Whether uplinks of the present tree and of the next lead from one switch to another. */
static bool leads_up_to(const struct way_search *way_search, uint32_t from, uint32_t to)
{
	uint32_t count = 1;

	memset(way_search->is_queued, false, way_search->wiring->switch_count);
	way_search->queue[0] = from;
	for (uint32_t head = 0; head < count; head++) {
		uint32_t at = way_search->queue[head];
		const uint32_t slots[] = { way_search->uplinks[at], way_search->next_uplinks[at] };

		if (at == to)
			return true;
		for (size_t i = 0; i < ARRAY_SIZE(slots) && slots[i] != NO_INDEX; i++) {
			uint32_t parent = way_search->wiring->neighbours[slots[i]];

			if (!way_search->is_queued[parent])
				way_search->queue[count++] = parent;
			way_search->is_queued[parent] = true;
		}
	}
	return false;
}

/*
 * As long as the uplinks of both trees form no cycle, all their turns go up and then down. The
 * first switch that differs from the goal can always change. False if none differs.
 */
static bool choose_next_tree(struct way_search *way_search)
{
	const struct wiring *wiring = way_search->wiring;
	bool differs = false;

	memcpy(way_search->next_uplinks, way_search->uplinks,
	       wiring->switch_count * sizeof(uint32_t));
	for (uint32_t i = 0; i < wiring->switch_count; i++) {
		uint32_t at = way_search->order[i], slot = way_search->goal_uplinks[at];

		if (slot == way_search->uplinks[at])
			continue;
		differs = true;
		if (!leads_up_to(way_search, wiring->neighbours[slot], at))
			way_search->next_uplinks[at] = slot;
	}
	return differs;
}

/* Takes the tables over. False if there is no room for more. */
static bool append(struct way_search *way_search, struct tables *tables)
{
	struct table_sequence *sequence = &way_search->sequence;

	if (tables_have_same_rows(tables, present_tables(way_search)) ||
	    sequence->count == LONGEST_SEQUENCE) {
		tables_unref(tables);
		return sequence->count < LONGEST_SEQUENCE;
	}
	sequence->tables[sequence->count++] = tables;
	return true;
}

/* Tables that have room on one VL for the wanted turns and the present tree's. Takes wanted over.
 */
static struct tables *clear_way(const struct way_search *way_search, const struct tables *tables,
				struct turns *wanted)
{
	struct tables on_one_vl = without_plan(tables);
	struct turns *of_tree = turns_create_like(wanted);

	add_tree_turns(of_tree, way_search->uplinks);
	turns_merge(wanted, of_tree);

	struct tables *rows = make_room(&on_one_vl, wanted,
					&(struct escape_tree){ way_search->uplinks, of_tree });
	struct tables *cleared = tables_under_plan(rows, tables, rows->topology);

	tables_unref(rows);
	turns_destroy(of_tree);
	turns_destroy(wanted);
	return cleared;
}

/* Adds the goal to the sequence if it can be written at once. */
static bool go_directly(struct way_search *way_search, const struct tables *goal)
{
	return transition_is_lossless(present_tables(way_search), goal,
				      way_search->in->cancelled) &&
	       append(way_search, tables_copy(goal));
}

static bool go_by_trees(struct way_search *way_search, const struct tables *goal)
{
	bool goes_on = find_trees(way_search, goal);

	while (goes_on && choose_next_tree(way_search)) {
		struct turns *wanted = turns_create(way_search->wiring, NULL);

		add_tree_turns(wanted, way_search->next_uplinks);
		goes_on = append(way_search,
				 clear_way(way_search, present_tables(way_search), wanted)) &&
			  !routing_is_cancelled(way_search->in);
		memcpy(way_search->uplinks, way_search->next_uplinks,
		       way_search->wiring->switch_count * sizeof(uint32_t));
	}
	return goes_on &&
	       append(way_search, clear_way(way_search, present_tables(way_search),
					    scan_on_one_vl(way_search->wiring, goal))) &&
	       go_directly(way_search, goal);
}

/* Goes as far toward some tables as writes can without a pause. False if that is nowhere. */
static bool go_toward(struct way_search *way_search, const struct tables *tables)
{
	unsigned int count = way_search->sequence.count;

	return append(way_search, transition_reach_without_loss(present_tables(way_search), tables,
								way_search->in->cancelled)) &&
	       way_search->sequence.count > count;
}

/* If it does not arrive, the tables that it added stay. */
static bool go_under_plan(struct way_search *way_search, const struct tables *goal)
{
	struct turns *wanted = scan_by_plan(way_search->wiring, goal);
	bool arrives = false, moves = true;

	for (int round = 0; round < ROUNDS_UNDER_PLAN && moves && !arrives; round++) {
		struct tables *with_room = make_room(present_tables(way_search), wanted, NULL);

		moves = go_toward(way_search, with_room) || go_toward(way_search, goal);
		arrives = moves && go_directly(way_search, goal);
		tables_unref(with_room);
	}
	turns_destroy(wanted);
	return arrives;
}

/* Similar routes that are safe on one VL, and leave room for a tree there. */
static struct tables *fit_to_one_vl(struct way_search *way_search, const struct tables *tables)
{
	struct multicast_router *router = multicast_router_create(tables, NULL);

	for (uint32_t at = 0; at < way_search->wiring->switch_count; at++)
		way_search->uplinks[at] = router->trees[0][at].uplink;
	multicast_router_destroy(router);
	return clear_way(way_search, tables, turns_create(way_search->wiring, NULL));
}

static bool go_by_one_vl(struct way_search *way_search, const struct tables *goal)
{
	struct tables *near_goal = fit_to_one_vl(way_search, goal);
	bool fits = false, moves = true;

	for (int round = 0; round < ROUNDS_UNDER_PLAN && moves && !fits; round++) {
		struct tables *near_start = fit_to_one_vl(way_search, present_tables(way_search));

		fits = go_directly(way_search, near_start);
		moves = fits || go_toward(way_search, near_start);
		tables_unref(near_start);
	}

	bool arrives = fits &&
		       (go_directly(way_search, near_goal) || go_by_trees(way_search, near_goal)) &&
		       (go_directly(way_search, goal) || go_under_plan(way_search, goal));

	tables_unref(near_goal);
	return arrives;
}

struct table_sequence sequence_find(const struct routing_input *in, const struct wiring *wiring,
				    const struct tables *goal)
{
	static bool (*const ways[])(struct way_search *, const struct tables *) = {
		go_directly,
		go_by_trees,
		go_under_plan,
		go_by_one_vl,
	};
	uint32_t count = wiring->switch_count;
	struct way_search way_search = {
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
		if (ways[i](&way_search, goal))
			break;
		sequence_clear(&way_search.sequence);
	}
	free(way_search.uplinks);
	free(way_search.next_uplinks);
	free(way_search.goal_uplinks);
	free(way_search.order);
	free(way_search.queue);
	free(way_search.is_queued);
	return way_search.sequence;
}

struct tables *sequence_take_first(struct table_sequence *sequence)
{
	struct tables *first = sequence->count ? sequence->tables[0] : NULL;

	for (unsigned int i = 1; i < sequence->count; i++)
		sequence->tables[i - 1] = sequence->tables[i];
	sequence->count -= sequence->count > 0;
	return first;
}

void sequence_clear(struct table_sequence *sequence)
{
	while (sequence->count)
		tables_unref(sequence->tables[--sequence->count]);
}
