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
#include "routing/engines/registry.h"
#include "routing/heal/make_room.h"
#include "routing/multicast/spanning.h"
#include "routing/transition/transition.h"
#include "routing/turns/scan.h"

enum { ROUNDS_UNDER_PLAN = 4, MOST_ROOTS = 12 };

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

static const struct tables *present_tables(const struct way_search *search)
{
	return search->sequence.count ? search->sequence.tables[search->sequence.count - 1] :
					search->in->previous;
}

static bool is_in_tree(const struct wiring *wiring, const uint32_t *uplinks, uint32_t slot)
{
	return uplinks[wiring->neighbours[wiring->reverses[slot]]] == slot ||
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

/* Directs the goal's tree, given in next_uplinks, toward the roots of the present tree. */
static void orient_goal_tree(struct way_search *search)
{
	const struct wiring *wiring = search->wiring;
	uint32_t count = 0;

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		search->goal_uplinks[at] = NO_INDEX;
		if (search->uplinks[at] == NO_INDEX)
			search->order[count++] = at;
	}
	for (uint32_t head = 0; head < count; head++) {
		uint32_t at = search->order[head];

		WIRING_FOR_EACH_CABLE(slot, wiring, at) {
			if (slot == search->goal_uplinks[at] ||
			    !is_in_tree(wiring, search->next_uplinks, slot))
				continue;
			search->goal_uplinks[wiring->neighbours[slot]] = wiring->reverses[slot];
			search->order[count++] = wiring->neighbours[slot];
		}
	}
}

/* False if either tables have a credit loop on one VL, or leave no room for a tree. */
static bool find_trees(struct way_search *search, const struct tables *planned_goal)
{
	struct tables start = without_plan(present_tables(search));
	struct tables goal = without_plan(planned_goal);
	struct multicast_router *first = multicast_router_create(&start, NULL);
	struct multicast_router *last = multicast_router_create(&goal, first);
	bool found = first->deadlock_free && last->deadlock_free;

	for (uint32_t at = 0; at < search->wiring->switch_count; at++) {
		search->uplinks[at] = first->trees[0][at].uplink;
		search->next_uplinks[at] = last->trees[0][at].uplink;
	}
	if (found)
		orient_goal_tree(search);
	multicast_router_destroy(first);
	multicast_router_destroy(last);
	return found;
}

/* Whether uplinks of the present tree and of the next lead from one switch to another. */
static bool leads_up_to(const struct way_search *search, uint32_t from, uint32_t to)
{
	uint32_t count = 1;

	memset(search->is_queued, false, search->wiring->switch_count);
	search->queue[0] = from;
	for (uint32_t head = 0; head < count; head++) {
		uint32_t at = search->queue[head];
		const uint32_t slots[] = { search->uplinks[at], search->next_uplinks[at] };

		if (at == to)
			return true;
		for (size_t i = 0; i < ARRAY_SIZE(slots) && slots[i] != NO_INDEX; i++) {
			uint32_t parent = search->wiring->neighbours[slots[i]];

			if (!search->is_queued[parent])
				search->queue[count++] = parent;
			search->is_queued[parent] = true;
		}
	}
	return false;
}

/*
 * Gives as many switches as possible their uplink in the goal's tree. As long as the uplinks of
 * both trees form no cycle, all their turns go up and then down. The first switch that differs from
 * the goal can always change. False if none differs.
 */
static bool choose_next_tree(struct way_search *search)
{
	const struct wiring *wiring = search->wiring;
	bool differs = false;

	memcpy(search->next_uplinks, search->uplinks, wiring->switch_count * sizeof(uint32_t));
	for (uint32_t i = 0; i < wiring->switch_count; i++) {
		uint32_t at = search->order[i], slot = search->goal_uplinks[at];

		if (slot == search->uplinks[at])
			continue;
		differs = true;
		if (!leads_up_to(search, wiring->neighbours[slot], at))
			search->next_uplinks[at] = slot;
	}
	return differs;
}

/* Takes the tables over. False if there is no room for more. */
static bool append(struct way_search *search, struct tables *tables)
{
	struct table_sequence *sequence = &search->sequence;

	if (tables_have_same_rows(tables, present_tables(search)) ||
	    sequence->count == LONGEST_SEQUENCE) {
		tables_unref(tables);
		return sequence->count < LONGEST_SEQUENCE;
	}
	sequence->tables[sequence->count++] = tables;
	return true;
}

/*
 * A copy of the tables whose turns on one VL close no cycle with the wanted turns and the present
 * tree's. Takes the wanted turns over.
 */
static struct tables *clear_way(const struct way_search *search, const struct tables *tables,
				struct turns *wanted)
{
	struct tables on_one_vl = without_plan(tables);
	struct turns *of_tree = turns_create_like(wanted);

	add_tree_turns(of_tree, search->uplinks);
	turns_merge(wanted, of_tree);

	struct tables *rows =
		make_room(&on_one_vl, wanted, &(struct escape_tree){ search->uplinks, of_tree });
	struct tables *cleared = tables_under_vl_plan(rows, tables, rows->topology);

	tables_unref(rows);
	turns_destroy(of_tree);
	turns_destroy(wanted);
	return cleared;
}

/* Adds the goal to the sequence if it can be written at once. */
static bool go_directly(struct way_search *search, const struct tables *goal)
{
	return transition_is_lossless(present_tables(search), goal, search->in->cancelled) &&
	       append(search, tables_copy(goal));
}

static bool fits_present_routes(const struct way_search *search, const struct turns *turns)
{
	struct turns *all = scan_on_one_vl(search->wiring, present_tables(search));

	turns_merge(all, turns);

	bool fits = !turns_have_cycle(all);

	turns_destroy(all);
	return fits;
}

static bool go_by_trees(struct way_search *search, const struct tables *goal)
{
	bool goes_on = find_trees(search, goal);

	while (goes_on && choose_next_tree(search)) {
		struct turns *wanted = turns_create(search->wiring, NULL);

		add_tree_turns(wanted, search->next_uplinks);
		if (fits_present_routes(search, wanted))
			turns_destroy(wanted);
		else
			goes_on =
				append(search, clear_way(search, present_tables(search), wanted)) &&
				!routing_is_cancelled(search->in);
		memcpy(search->uplinks, search->next_uplinks,
		       search->wiring->switch_count * sizeof(uint32_t));
	}
	return goes_on &&
	       append(search, clear_way(search, present_tables(search),
					scan_on_one_vl(search->wiring, goal))) &&
	       go_directly(search, goal);
}

/* Appends as much of some tables as can be written without loss. False if that is nothing. */
static bool go_toward(struct way_search *search, const struct tables *tables)
{
	unsigned int count = search->sequence.count;

	return append(search, transition_reach_without_loss(present_tables(search), tables,
							    search->in->cancelled)) &&
	       search->sequence.count > count;
}

/* For routes on several VLs. If the goal is not reached, the appended tables stay. */
static bool go_under_plan(struct way_search *search, const struct tables *goal)
{
	struct turns *wanted = scan_by_plan(search->wiring, goal);
	bool arrives = false, moves = true;

	for (int round = 0; round < ROUNDS_UNDER_PLAN && moves && !arrives; round++) {
		struct tables *with_room = make_room(present_tables(search), wanted, NULL);

		moves = go_toward(search, with_room) || go_toward(search, goal);
		arrives = moves && go_directly(search, goal);
		tables_unref(with_room);
	}
	turns_destroy(wanted);
	return arrives;
}

static void use_multicast_tree(struct way_search *search, const struct tables *tables)
{
	struct multicast_router *router = multicast_router_create(tables, NULL);

	for (uint32_t at = 0; at < search->wiring->switch_count; at++)
		search->uplinks[at] = router->trees[0][at].uplink;
	multicast_router_destroy(router);
}

/* Takes the routes to a switch as the present tree. False if they do not span the fabric. */
static bool use_routes_to(struct way_search *search, uint32_t root)
{
	const struct wiring *wiring = search->wiring;
	const struct topology *topology = wiring->topology;
	unsigned int lid = topology->ports[topology_switch(topology, root)->first_port].lid;

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		uint8_t port = tables_port(search->in->previous, at, lid);

		if (at != root && wiring_next(wiring, at, port) == NO_INDEX)
			return false;
		search->uplinks[at] = at == root ? NO_INDEX : wiring_slot(wiring, at, port);
	}
	return true;
}

/* Similar routes that are safe on one VL, and leave room for the present tree there. */
static struct tables *fit_to_one_vl(const struct way_search *search, const struct tables *tables)
{
	return clear_way(search, tables, turns_create(search->wiring, NULL));
}

/* On a torus, dimension order with each ring opened is nearest to the routes with datelines. */
static struct tables *find_near_goal(struct way_search *search, const struct tables *goal)
{
	struct routing_input input = *search->in;
	struct tables *rows = tables_create_unfilled(search->wiring->topology);
	const struct routing_engine *chosen;
	struct error why;

	input.topology = rows->topology;

	bool is_grid = goal->vl_plan && goal->vl_plan->sls_follow_shape &&
		       !routing_engine_run(&dor_engine, &input, rows, &chosen, &why);
	struct tables *similar = tables_under_vl_plan(is_grid ? rows : goal, goal, goal->topology);

	use_multicast_tree(search, similar);

	struct tables *near_goal = fit_to_one_vl(search, similar);

	tables_unref(similar);
	tables_unref(rows);
	return near_goal;
}

/* The routes that it goes to fit the routes to a root, or with NO_INDEX a multicast tree. */
static bool reach_one_vl(struct way_search *search, uint32_t root)
{
	bool fits = false, moves = root == NO_INDEX || use_routes_to(search, root);

	for (int round = 0; round < ROUNDS_UNDER_PLAN && moves && !fits; round++) {
		if (root == NO_INDEX)
			use_multicast_tree(search, present_tables(search));

		struct tables *near_start = fit_to_one_vl(search, present_tables(search));

		fits = go_directly(search, near_start);
		moves = fits || go_toward(search, near_start);
		tables_unref(near_start);
	}
	return fits;
}

static bool go_from_one_vl(struct way_search *search, const struct tables *near_goal,
			   const struct tables *goal)
{
	return go_directly(search, goal) || go_by_trees(search, goal) ||
	       ((go_directly(search, near_goal) || go_by_trees(search, near_goal)) &&
		(go_directly(search, goal) || go_under_plan(search, goal)));
}

/* A tree decides where each ring is opened, and not every place can be reached without loss. */
static bool go_by_one_vl(struct way_search *search, const struct tables *goal)
{
	struct tables *near_goal = find_near_goal(search, goal);
	uint32_t switch_count = search->wiring->switch_count, roots = MIN(switch_count, MOST_ROOTS);
	bool fits = reach_one_vl(search, NO_INDEX);

	for (uint32_t i = 0; i < roots && !fits && !routing_is_cancelled(search->in); i++) {
		sequence_clear(&search->sequence);
		fits = reach_one_vl(search, i * switch_count / roots);
	}

	bool arrives = fits && go_from_one_vl(search, near_goal, goal);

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
	struct way_search search = {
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
		if (ways[i](&search, goal))
			break;
		sequence_clear(&search.sequence);
	}
	free(search.uplinks);
	free(search.next_uplinks);
	free(search.goal_uplinks);
	free(search.order);
	free(search.queue);
	free(search.is_queued);
	return search.sequence;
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
