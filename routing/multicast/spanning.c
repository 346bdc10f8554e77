/*
 * A tree grows from its root, cable by cable. A cable joins only if the turn set admits the turns
 * between it and the tree's other cables, both ways. Cables whose turns unicast takes already come
 * first, since they use up none of the room that is left.
 */
#include "routing/multicast/spanning.h"

#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "routing/graph/usable.h"
#include "routing/turns/acyclic_turn_set.h"
#include "routing/turns/scan.h"
#include "routing/turns/tracer.h"
#include "routing/verify/verify.h"

enum { SAMPLED_LEAVES = 64, ROOTS_TO_TRY = 32 };

enum admission { KNOWN_TURNS, SAFE_TURNS, ANY_TURNS };

struct grower {
	const struct wiring *wiring;
	const struct tables *tables;
	struct acyclic_turn_set *turn_set;
	struct tracer *tracer;
	uint32_t *candidates; /* for a root: all switches, the most central first */
	uint32_t next_candidate;
	uint32_t *order, count; /* the switches in the tree, as they joined */
	/* By switch. */
	struct multicast_branch *branches;	  /* its cables in the tree */
	struct spanning_place *places;		  /* depth is NO_INDEX outside the tree */
	uint32_t *preferred;			  /* the uplink to try first, or NO_INDEX */
	const struct multicast_branch *installed; /* cables to take before any other; or NULL */
};

/* Visits the turns from a cable into the branch at its far end, on each QoS level. */
static bool flood(struct grower *grower, uint32_t slot, const struct multicast_branch *far_branch)
{
	const struct wiring *wiring = grower->wiring;

	return tracer_flood(grower->tracer, &grower->branches[wiring_switch_of(wiring, slot)],
			    wiring_port_of(wiring, slot), far_branch);
}

/* Visits the turns that a new cable adds at its upper end. */
static bool flood_parent(struct grower *grower, uint32_t new_slot)
{
	const struct wiring *wiring = grower->wiring;
	const struct multicast_branch *parent =
		&grower->branches[wiring_switch_of(wiring, new_slot)];
	struct multicast_branch new_cable = { .switch_index = parent->switch_index };

	multicast_branch_set(&new_cable, wiring_port_of(wiring, new_slot), true);
	BRANCH_FOR_EACH_PORT(port, parent) {
		uint32_t slot = wiring_slot(wiring, parent->switch_index, port);

		if (!flood(grower, wiring->reverses[slot], slot == new_slot ? parent : &new_cable))
			return false;
		/* What the new cable brings may leave by the others on another VL. */
		if (grower->tables->vl_plan &&
		    !flood(grower, slot, &grower->branches[wiring->neighbours[slot]]))
			return false;
	}
	return true;
}

static void set_cable(struct grower *grower, uint32_t slot, bool in_tree)
{
	const struct wiring *wiring = grower->wiring;
	uint32_t ends[] = { slot, wiring->reverses[slot] };

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		multicast_branch_set(&grower->branches[wiring_switch_of(wiring, ends[i])],
				     wiring_port_of(wiring, ends[i]), in_tree);
}

/* Tries to add the switch at the far end of a slot of one in the tree. */
static bool attach(struct grower *grower, uint32_t slot, enum admission admission)
{
	const struct wiring *wiring = grower->wiring;
	uint32_t child = wiring->neighbours[slot];

	if (child == NO_INDEX || grower->places[child].depth != NO_INDEX)
		return false;
	set_cable(grower, slot, true);
	grower->tracer->visitor = admission == KNOWN_TURNS ? acyclic_recognizer(grower->turn_set) :
							     acyclic_admitter(grower->turn_set);
	acyclic_begin_trial(grower->turn_set);
	if (!acyclic_end_trial(grower->turn_set,
			       admission == ANY_TURNS || flood_parent(grower, slot))) {
		set_cable(grower, slot, false);
		return false;
	}
	grower->places[child].uplink = wiring->reverses[slot];
	grower->places[child].depth = grower->places[wiring_switch_of(wiring, slot)].depth + 1;
	grower->order[grower->count++] = child;
	return true;
}

/* Grows the tree breadth first, from the switches at order[first] and after. */
static void spread(struct grower *grower, uint32_t first, enum admission admission)
{
	const struct wiring *wiring = grower->wiring;

	for (uint32_t end = grower->count; first < end; first = end, end = grower->count) {
		for (uint32_t i = first; i < end; i++) {
			for (unsigned int port = 1; port < wiring->width; port++) {
				uint32_t slot = wiring_slot(wiring, grower->order[i], port);
				uint32_t child = wiring->neighbours[slot];

				if (child != NO_INDEX &&
				    grower->preferred[child] == wiring->reverses[slot])
					attach(grower, slot, MAX(admission, SAFE_TURNS));
			}
		}
		for (uint32_t i = first; i < end; i++)
			for (unsigned int port = 1; port < wiring->width; port++)
				attach(grower, wiring_slot(wiring, grower->order[i], port),
				       admission);
	}
}

/* Starts a tree at root. Each other part of a split fabric starts at its most central switch. */
static void start_tree(struct grower *grower, uint32_t root)
{
	const struct wiring *wiring = grower->wiring;
	bool *has_root = xcalloc(wiring->component_count, sizeof(*has_root));

	memset(grower->places, 0xff, wiring->switch_count * sizeof(*grower->places));
	grower->count = 0;
	for (uint32_t i = 0; i < wiring->switch_count; i++) {
		uint32_t at = grower->candidates[i], component = wiring->switches[at].component;

		grower->branches[at] = (struct multicast_branch){ .switch_index = at };
		if (component == wiring->switches[root].component ? at != root :
								    has_root[component])
			continue;
		has_root[component] = true;
		grower->places[at].depth = 0;
		grower->order[grower->count++] = at;
	}
	free(has_root);
}

/* Attaches the cables of the earlier tree first, or shorter ways would displace them. */
static void follow_old_cables(struct grower *grower)
{
	const struct wiring *wiring = grower->wiring;

	for (uint32_t i = 0; i < grower->count; i++) {
		for (unsigned int port = 1; port < wiring->width; port++) {
			uint32_t at = grower->order[i], slot = wiring_slot(wiring, at, port);
			uint32_t child = wiring->neighbours[slot];

			if (grower->installed ? multicast_branch_has(&grower->installed[at], port) :
						child != NO_INDEX && grower->preferred[child] ==
									     wiring->reverses[slot])
				attach(grower, slot, SAFE_TURNS);
		}
	}
}

/* If no safe tree spans the fabric, the turn set is left as it was. */
static bool grow(struct grower *grower, uint32_t root, enum admission admission)
{
	const struct wiring *wiring = grower->wiring;
	struct turns *before = turns_create_like(grower->turn_set->known);

	turns_merge(before, grower->turn_set->known);
	start_tree(grower, root);
	if (admission != ANY_TURNS)
		follow_old_cables(grower);
	spread(grower, 0, admission);
	for (uint32_t i = 0; i < grower->count && grower->count < wiring->switch_count; i++)
		for (unsigned int port = 1; port < wiring->width; port++)
			if (attach(grower, wiring_slot(wiring, grower->order[i], port), SAFE_TURNS))
				spread(grower, grower->count - 1, admission);
	if (grower->count == wiring->switch_count) {
		turns_destroy(before);
		return true;
	}
	acyclic_destroy(grower->turn_set);
	grower->turn_set = acyclic_create(before);
	return false;
}

/* Where routes go up and then down, those to the top switch form a tree that fits. */
static void prefer_routes_to(struct grower *grower, uint32_t root)
{
	const struct wiring *wiring = grower->wiring;
	uint32_t port0 = topology_switch(wiring->topology, root)->first_port;

	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		unsigned int port =
			tables_port(grower->tables, at, wiring->topology->ports[port0].lid);

		grower->preferred[at] =
			port < wiring->width ? wiring_slot(wiring, at, port) : NO_INDEX;
	}
}

static bool grow_new(struct grower *grower, unsigned int tries)
{
	const struct wiring *wiring = grower->wiring;

	for (; tries && grower->next_candidate < wiring->switch_count; tries--) {
		uint32_t root = grower->candidates[grower->next_candidate++];

		memset(grower->preferred, 0xff, wiring->switch_count * sizeof(*grower->preferred));
		if (grow(grower, root, KNOWN_TURNS))
			return true;
		prefer_routes_to(grower, root);
		if (grow(grower, root, KNOWN_TURNS))
			return true;
	}
	return false;
}

static bool grow_again(struct grower *grower, const struct multicast_router *previous, size_t tree)
{
	const struct wiring *wiring = grower->wiring, *old_wiring = previous->wiring;
	uint32_t root = NO_INDEX;

	for (uint32_t i = wiring->switch_count; i--;) {
		uint32_t at = grower->candidates[i];
		uint32_t found = topology_find_node(old_wiring->topology,
						    topology_switch(wiring->topology, at)->guid);
		uint32_t old = found == NO_INDEX ? NO_INDEX :
						   old_wiring->topology->nodes[found].switch_index;
		uint32_t uplink = old == NO_INDEX ? NO_INDEX : previous->trees[tree][old].uplink;

		grower->preferred[at] =
			uplink == NO_INDEX ?
				NO_INDEX :
				wiring_slot(wiring, at, wiring_port_of(old_wiring, uplink));
		if (old != NO_INDEX && uplink == NO_INDEX)
			root = at;
	}
	/* A root that is down to one cable, as a drained one is, only lengthens the tree. */
	return root != NO_INDEX && wiring->switches[root].cables > 1 &&
	       grow(grower, root, KNOWN_TURNS);
}

static bool has_cable(const struct wiring *wiring, uint32_t at,
		      const struct multicast_branch *branch)
{
	BRANCH_FOR_EACH_PORT(port, branch)
		if (port && port < wiring->width &&
		    wiring->neighbours[wiring_slot(wiring, at, port)] != NO_INDEX)
			return true;
	return false;
}

static bool grow_as_installed(struct grower *grower, const struct multicast_branch *installed)
{
	const struct wiring *wiring = grower->wiring;
	const uint32_t *root = grower->candidates, *end = root + wiring->switch_count;

	while (root < end && !has_cable(wiring, *root, &installed[*root]))
		root++;
	memset(grower->preferred, 0xff, wiring->switch_count * sizeof(*grower->preferred));
	grower->installed = installed;

	bool grown = root < end && grow(grower, *root, KNOWN_TURNS);

	grower->installed = NULL;
	return grown;
}

/* Ties go by a hash, so that the roots do not all lie in one plane of a fat tree. */
static int compare_centrality(const void *one, const void *other, void *remoteness)
{
	uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
	const uint32_t *sums = remoteness;

	if (sums[a] != sums[b])
		return COMPARE(sums[a], sums[b]);
	return COMPARE(rng_next(&(struct rng){ a }), rng_next(&(struct rng){ b }));
}

static uint32_t *rank_candidates(const struct wiring *wiring)
{
	uint32_t *remoteness = xcalloc(wiring->switch_count, sizeof(*remoteness));
	uint32_t *distances = xcalloc(wiring->switch_count, sizeof(*distances));
	uint32_t *candidates = xcalloc(wiring->switch_count, sizeof(*candidates));
	uint32_t samples = MIN(wiring->leaf_count, SAMPLED_LEAVES);

	for (uint32_t i = 0; i < samples; i++) {
		wiring_distances(wiring, wiring->leaves[i * wiring->leaf_count / samples],
				 distances, candidates);
		for (uint32_t at = 0; at < wiring->switch_count; at++)
			remoteness[at] += MIN(distances[at], wiring->switch_count);
	}
	for (uint32_t at = 0; at < wiring->switch_count; at++)
		candidates[at] = at;
	qsort_r(candidates, wiring->switch_count, sizeof(*candidates), compare_centrality,
		remoteness);
	free(remoteness);
	free(distances);
	return candidates;
}

static void collect_turns(struct grower *grower, struct turns *turns)
{
	const struct wiring *wiring = grower->wiring;

	grower->tracer->visitor = turns_collector(turns);
	for (uint32_t at = 0; at < wiring->switch_count; at++)
		BRANCH_FOR_EACH_PORT(port, &grower->branches[at])
			flood(grower, wiring_slot(wiring, at, port),
			      &grower->branches[wiring_next(wiring, at, port)]);
}

/* Where there is room for only some of the trees, the first stands in for the others. */
static void grow_all(struct grower *grower, struct multicast_router *router,
		     const struct multicast_router *previous,
		     const struct multicast_branch *installed)
{
	for (size_t tree = 0; tree < router->tree_count; tree++) {
		grower->places = router->trees[tree];
		if (router->deadlock_free &&
		    ((previous && grow_again(grower, previous, tree)) ||
		     (installed &&
		      grow_as_installed(grower, installed + tree * grower->wiring->switch_count)) ||
		     grow_new(grower, tree ? 1 : ROOTS_TO_TRY))) {
			collect_turns(grower, router->turns[tree]);
			continue;
		}
		if (tree) {
			memcpy(grower->places, router->trees[0],
			       grower->wiring->switch_count * sizeof(*grower->places));
		} else {
			router->deadlock_free = false;
			grow(grower, grower->candidates[0], ANY_TURNS);
		}
	}
}

/* Takes ownership of unicast. */
static void grow_trees(struct multicast_router *router, const struct tables *tables,
		       struct turns *unicast, const struct multicast_router *previous,
		       const struct multicast_branch *installed)
{
	const struct wiring *wiring = router->wiring;
	struct grower grower = {
		.wiring = wiring,
		.tables = tables,
		.turn_set = acyclic_create(unicast),
		.tracer = tracer_create(router->turns[0], tables, turns_collector(NULL)),
		.candidates = rank_candidates(wiring),
		.order = xcalloc(wiring->switch_count, sizeof(*grower.order)),
		.branches = xcalloc(wiring->switch_count, sizeof(*grower.branches)),
		.preferred = xcalloc(wiring->switch_count, sizeof(*grower.preferred)),
	};

	router->deadlock_free = acyclic_is_sound(grower.turn_set);
	if (wiring->switch_count)
		grow_all(&grower, router, previous, installed);
	acyclic_destroy(grower.turn_set);
	tracer_destroy(grower.tracer);
	free(grower.candidates);
	free(grower.order);
	free(grower.branches);
	free(grower.preferred);
}

/* Most changes, such as a host's, leave the cables as they are and room for the same trees. */
static bool keep_trees(struct multicast_router *router, const struct turns *unicast,
		       const struct multicast_router *previous)
{
	if (!previous || !previous->deadlock_free || previous->has_plan || router->has_plan ||
	    !wiring_has_same_cables(previous->wiring, router->wiring))
		return false;

	struct turns *all = turns_copy(unicast);

	for (size_t tree = 0; tree < MULTICAST_ROOTS; tree++)
		turns_merge(all, previous->turns[tree]);
	router->deadlock_free = !turns_have_cycle(all);
	for (size_t tree = 0; router->deadlock_free && tree < MULTICAST_ROOTS; tree++) {
		turns_merge(router->turns[tree], previous->turns[tree]);
		memcpy(router->trees[tree], previous->trees[tree],
		       router->wiring->switch_count * sizeof(*router->trees[tree]));
	}
	turns_destroy(all);
	return router->deadlock_free;
}

static void add_wait(void *context, struct channel waiting, struct channel awaited)
{
	struct turns *turns = context;
	const struct wiring *wiring = turns->wiring;
	uint32_t from = wiring_slot_of(wiring, waiting.port),
		 to = wiring_slot_of(wiring, awaited.port);

	if (wiring->neighbours[from] != NO_INDEX && wiring->neighbours[to] != NO_INDEX)
		turns_add(turns, (struct turn){ turns_lane(turns, from, waiting.vl),
						turns_lane(turns, to, awaited.vl) });
}

/* On several VLs the verifier is much quicker than a scan, but knows only routes that arrive. */
static struct turns *find_unicast_turns(const struct wiring *wiring, const struct tables *tables)
{
	if (tables->vl_plan && !tables->turn_bits) {
		struct turns *turns = turns_create(wiring, tables->vl_plan);

		if (verify_visit_waits(tables, (struct wait_visitor){ add_wait, turns }))
			return turns;
		turns_destroy(turns);
	}
	return scan_by_plan(wiring, tables);
}

static struct multicast_router *make_router(const struct tables *tables,
					    const struct multicast_router *previous,
					    const struct multicast_branch *installed,
					    size_t tree_count)
{
	struct multicast_router *router = xcalloc(1, sizeof(*router));
	struct wiring *wiring = wiring_create(usable_topology(tables->topology), 1);

	/* Trees keep off avoided cables, but routes that are being moved may still use them. */
	router->routes = route_turns_create(tables->topology, tables);

	struct turns *unicast = find_unicast_turns(router->routes->wiring, tables);

	turns_merge(router->routes->turns, unicast);
	router->wiring = wiring;
	router->has_plan = tables->vl_plan;
	router->tree_count = tree_count;
	for (size_t tree = 0; tree < MULTICAST_ROOTS; tree++) {
		router->trees[tree] = xcalloc(wiring->switch_count, sizeof(*router->trees[tree]));
		router->turns[tree] = turns_create_like(unicast);
	}
	if (keep_trees(router, unicast, previous))
		turns_destroy(unicast);
	else
		grow_trees(router, tables, unicast, previous, installed);
	return router;
}

struct multicast_router *multicast_router_create(const struct tables *tables,
						 const struct multicast_router *previous)
{
	return make_router(tables, previous, NULL, MULTICAST_ROOTS);
}

struct multicast_router *multicast_router_adopt(const struct tables *tables,
						const struct multicast_branch *installed)
{
	return make_router(tables, NULL, installed, MULTICAST_ROOTS);
}

void multicast_router_destroy(struct multicast_router *router)
{
	if (!router)
		return;
	for (size_t tree = 0; tree < MULTICAST_ROOTS; tree++) {
		free(router->trees[tree]);
		turns_destroy(router->turns[tree]);
	}
	route_turns_unref(router->routes);
	topology_unref(router->wiring->topology);
	wiring_destroy(router->wiring);
	free(router);
}

struct route_turns *multicast_router_routes(const struct multicast_router *router)
{
	return router->routes;
}

bool multicast_router_is_deadlock_free(const struct multicast_router *router)
{
	return router->deadlock_free;
}

bool multicast_reserve_turns(struct turns *turns, const struct tables *tables)
{
	struct multicast_router *router = make_router(tables, NULL, NULL, 1);
	bool has_room = router->deadlock_free;

	if (turns)
		turns_merge(turns, router->turns[0]);
	multicast_router_destroy(router);
	return has_room;
}
