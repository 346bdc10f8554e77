#include "routing/engines/general/dimension_order.h"

#include <errno.h>

#include "base/alloc.h"

/* What lies in one direction from one switch. */
struct heading {
	uint32_t link; /* or NO_INDEX */
	int reach;     /* hops until a gap; the ring's length if it has none */
};

struct router {
	struct tree_set *tree_set;
	const struct graph *graph;
	const struct grid *grid;
	enum ring_rule rule;
	enum detour_side side;
	struct heading *headings; /* by switch and direction */
	/* By switch, for one sink. */
	uint32_t *exits; /* the link that dimension order gives, or that of a detour */
	uint32_t *hops;	 /* to the sink; NO_INDEX until the switch has joined the tree */
	uint32_t *joined;
	uint32_t joined_count;
};

static struct heading *heading(const struct router *router, uint32_t at, unsigned int direction)
{
	return &router->headings[at * 2 * router->grid->dimensions + direction];
}

static void find_headings(struct router *router)
{
	const struct graph *graph = router->graph;
	unsigned int direction_count = 2 * router->grid->dimensions;

	router->headings = xcalloc(graph->switch_count, direction_count * sizeof(struct heading));
	for (uint32_t i = 0; i < graph->switch_count * direction_count; i++)
		router->headings[i].link = NO_INDEX;
	for (uint32_t link = 0; link < graph->link_count; link++)
		heading(router, graph->links[link].from, router->grid->directions[link])->link =
			link;
	for (uint32_t link = 0; link < graph->link_count; link++) {
		unsigned int direction = router->grid->directions[link];
		int *reach = &heading(router, graph->links[link].from, direction)->reach;

		for (uint32_t onward = link;
		     onward != NO_INDEX && *reach < router->grid->axes[direction / 2].length;
		     onward = heading(router, graph->links[onward].to, direction)->link)
			++*reach;
	}
}

/* The link on which to correct a coordinate, or NO_INDEX at an obstacle. */
static uint32_t step_along(const struct router *router, uint32_t at, unsigned int dimension, int to)
{
	const struct grid_axis *axis = &router->grid->axes[dimension];
	int from = router->grid->points[at].at[dimension], apart = abs(to - from);
	const struct heading *direct = heading(router, at, 2 * dimension + (to < from));
	const struct heading *around = heading(router, at, 2 * dimension + (to > from));
	bool direct_is_open = direct->reach >= apart;
	bool around_is_open = axis->wraps && around->reach >= axis->length - apart;

	if (direct_is_open != around_is_open)
		return direct_is_open ? direct->link : around->link;
	if (direct_is_open && router->rule == RINGS_OPENED && from && to)
		return direct->link;
	return crosses_dateline(axis, from, to) ? around->link : direct->link;
}

static unsigned int first_difference(const struct grid *grid, uint32_t at, uint32_t sink)
{
	unsigned int dimension = 0;

	while (grid->points[at].at[dimension] == grid->points[sink].at[dimension])
		dimension++;
	return dimension;
}

/* Joins a switch to the tree, and then all that want to forward to it, and so on. */
static void join(struct router *router, uint32_t first, uint32_t hops)
{
	const struct graph_link *links = router->graph->links;
	uint32_t next = router->joined_count;

	router->hops[first] = hops;
	for (router->joined[router->joined_count++] = first; next < router->joined_count; next++) {
		uint32_t at = router->joined[next];

		GRAPH_FOR_EACH_LINK(link, router->graph, at) {
			uint32_t sender = links[link].to;

			if (router->exits[sender] == links[link].reverse &&
			    router->hops[sender] == NO_INDEX) {
				router->hops[sender] = router->hops[at] + 1;
				router->joined[router->joined_count++] = sender;
			}
		}
	}
}

/*
 * Scores a link as the start of a detour; lower is better. In order of importance: the switch is at
 * the obstacle itself; the link's dimension is the next above the blocked one, which departs least
 * from dimension order; it is on the side that was asked for; the path is short.
 */
static uint64_t score_detour(const struct router *router, uint32_t link, uint32_t sink)
{
	const struct graph_link *step = &router->graph->links[link];
	unsigned int blocked = first_difference(router->grid, step->from, sink);
	unsigned int taken = router->grid->directions[link] / 2U;
	unsigned int disorder =
		taken > blocked ? taken - blocked : GRID_MAX_DIMENSIONS + blocked - taken;
	enum detour_side side =
		router->grid->directions[link] % 2 ? DETOUR_BACKWARD : DETOUR_FORWARD;
	bool is_wrong_side = router->side != DETOUR_NEARER_SIDE && router->side != side;

	return (uint64_t)(router->exits[step->from] != NO_INDEX) << 48 | (uint64_t)disorder << 32 |
	       (uint64_t)is_wrong_side << 16 | router->hops[step->to];
}

static void join_by_detour(struct router *router, uint32_t sink)
{
	const struct graph *graph = router->graph;
	uint64_t least = UINT64_MAX;
	uint32_t best = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		if (router->hops[at] != NO_INDEX)
			continue;
		GRAPH_FOR_EACH_LINK(link, graph, at) {
			if (router->hops[graph->links[link].to] == NO_INDEX)
				continue;
			uint64_t score = score_detour(router, link, sink);

			best = score < least ? link : best;
			least = MIN(score, least);
		}
	}
	router->exits[graph->links[best].from] = best;
	join(router, graph->links[best].from, router->hops[graph->links[best].to] + 1);
}

/* True if it took a detour. */
static bool route_to(struct router *router, uint32_t sink)
{
	uint32_t switch_count = router->graph->switch_count;
	struct tree_set *tree_set = router->tree_set;

	for (uint32_t at = 0; at < switch_count; at++) {
		router->hops[at] = router->exits[at] = NO_INDEX;
		if (at == sink)
			continue;
		unsigned int dimension = first_difference(router->grid, at, sink);

		router->exits[at] =
			step_along(router, at, dimension, router->grid->points[sink].at[dimension]);
	}
	router->joined_count = 0;
	join(router, sink, 0);
	bool detours = router->joined_count < switch_count;

	while (router->joined_count < switch_count)
		join_by_detour(router, sink);
	for (uint32_t tree = tree_set->first_tree[sink]; tree < tree_set->first_tree[sink + 1];
	     tree++)
		for (uint32_t at = 0; at < switch_count; at++)
			if (at != sink)
				tree_set_choose_link(tree_set, tree, at, router->exits[at]);
	return detours;
}

int dimension_order_route(struct tree_set *tree_set, const struct grid *grid, enum ring_rule rule,
			  enum detour_side side, bool *detoured)
{
	uint32_t switch_count = tree_set->graph->switch_count, sink = 0;
	struct router router = {
		.tree_set = tree_set,
		.graph = tree_set->graph,
		.grid = grid,
		.rule = rule,
		.side = side,
		.exits = xcalloc(switch_count, sizeof(*router.exits)),
		.hops = xcalloc(switch_count, sizeof(*router.hops)),
		.joined = xcalloc(switch_count, sizeof(*router.joined)),
	};

	find_headings(&router);
	*detoured = false;
	for (; sink < switch_count && !routing_is_cancelled(tree_set->in); sink++)
		*detoured |= route_to(&router, sink);
	free(router.headings);
	free(router.exits);
	free(router.hops);
	free(router.joined);
	return sink < switch_count ? -ECANCELED : 0;
}
