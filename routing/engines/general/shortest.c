#include "routing/engines/general/shortest.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/engines/general/ordering.h"
#include "routing/engines/general/prices.h"
#include "routing/graph/cdg.h"

enum {
	LONG_LINK_HOPS = 8,
	SAMPLED_SINKS = 32,
	/* Further passes may take only this much work, since they gain little on shortest paths. */
	SPARE_WORK = 20 * 1000 * 1000,
};

/* More than a busy path costs, so that a port's LIDs take different links wherever they can. */
#define SIBLING_PRICE 1000.0F

struct step {
	uint32_t link, next;
};

struct queue {
	struct waiting {
		uint32_t at, hops;
	} * entries;
	uint32_t head, tail;
};

/* All shortest paths to one sink, which its trees share. */
struct ways {
	struct tree_set *tree_set;
	const bool *is_long;
	uint16_t *far_ends; /* by link */
	uint32_t sink;
	uint32_t *hops;	 /* by switch */
	uint32_t *order; /* the switches that reach the sink, nearest first */
	uint32_t reached;
	struct step *steps;	/* those that lead nearer, for each switch in that order */
	uint32_t *steps_end;	/* by place in that order: where its steps end */
	struct queue queues[2]; /* of switches found over short links, and over long ones */
	float *costs;		/* by switch */
};

static void ways_init(struct ways *ways, struct tree_set *tree_set, const bool *is_long)
{
	uint32_t switch_count = tree_set->graph->switch_count;

	*ways = (struct ways){
		.tree_set = tree_set,
		.is_long = is_long,
		.sink = NO_INDEX,
		.hops = xcalloc(switch_count, sizeof(*ways->hops)),
		.far_ends = xcalloc(tree_set->graph->link_count, sizeof(*ways->far_ends)),
		.order = xcalloc(switch_count + 1, sizeof(*ways->order)),
		.steps = xcalloc(tree_set->graph->link_count, sizeof(*ways->steps)),
		.steps_end = xcalloc(switch_count, sizeof(*ways->steps_end)),
		.costs = xcalloc(switch_count, sizeof(*ways->costs)),
	};
	for (uint32_t link = 0; link < tree_set->graph->link_count; link++)
		ways->far_ends[link] = (uint16_t)tree_set->graph->links[link].to;
	for (size_t i = 0; i < ARRAY_SIZE(ways->queues); i++)
		ways->queues[i].entries = xcalloc(switch_count, sizeof(struct waiting));
}

static void ways_clear(struct ways *ways)
{
	free(ways->far_ends);
	free(ways->hops);
	free(ways->order);
	free(ways->steps);
	free(ways->steps_end);
	free(ways->costs);
	for (size_t i = 0; i < ARRAY_SIZE(ways->queues); i++)
		free(ways->queues[i].entries);
}

/* With two lengths of link, two plain queues stand in for the heap of Dijkstra's search. */
static const struct waiting *take_nearest(struct ways *ways)
{
	struct queue *best = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(ways->queues); i++) {
		struct queue *queue = &ways->queues[i];

		if (queue->head < queue->tail &&
		    (!best || queue->entries[queue->head].hops < best->entries[best->head].hops))
			best = queue;
	}
	return best ? &best->entries[best->head++] : NULL;
}

/* Where all links are equally long, the order itself is the queue, and no branch is needed. */
static void search_breadth_first(struct ways *ways)
{
	const struct ways own = *ways;
	const struct graph_switch *switches = own.tree_set->graph->switches;
	uint32_t step_count = 0, reached = 1;

	own.order[0] = own.sink;
	for (uint32_t place = 0; place < reached; place++) {
		uint32_t at = own.order[place], own_hops = own.hops[at];
		uint32_t link = switches[at].first_link, end = link + switches[at].link_count;

		for (; link < end; link++) {
			uint32_t next = own.far_ends[link], hops = own.hops[next];

			own.hops[next] = MIN(hops, own_hops + 1);
			own.order[reached] = next;
			reached += hops == NO_INDEX;
			own.steps[step_count] = (struct step){ link, next };
			step_count += hops < own_hops;
		}
		own.steps_end[place] = step_count;
	}
	ways->reached = reached;
}

static void search_with_long_links(struct ways *ways)
{
	const struct graph *graph = ways->tree_set->graph;
	const struct waiting *nearest = &(struct waiting){ ways->sink, 0 };
	uint32_t *hops = ways->hops, step_count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ways->queues); i++)
		ways->queues[i].head = ways->queues[i].tail = 0;
	for (ways->reached = 0; nearest; nearest = take_nearest(ways)) {
		uint32_t at = nearest->at, own_hops = nearest->hops;

		if (own_hops != hops[at])
			continue;
		GRAPH_FOR_EACH_LINK(link, graph, at) {
			uint32_t next = ways->far_ends[link];
			uint32_t length = ways->is_long[link] ? LONG_LINK_HOPS : 1;
			struct queue *queue = &ways->queues[ways->is_long[link]];

			if (hops[next] > own_hops + length) {
				hops[next] = own_hops + length;
				queue->entries[queue->tail++] =
					(struct waiting){ next, hops[next] };
			}
			ways->steps[step_count] = (struct step){ link, next };
			step_count += hops[next] + length == own_hops;
		}
		ways->order[ways->reached] = at;
		ways->steps_end[ways->reached++] = step_count;
	}
}

static void find_ways(struct ways *ways, uint32_t sink)
{
	memset(ways->hops, 0xff, ways->tree_set->graph->switch_count * sizeof(*ways->hops));
	ways->hops[sink] = 0;
	ways->sink = sink;
	(ways->is_long ? search_with_long_links : search_breadth_first)(ways);
}

/* The cost is the upper half of a 64-bit key and the link the lower, so one minimum finds both. */
static uint32_t cheapest_step(const struct ways *ways, uint32_t place, const float *prices)
{
	union float_bits cost;
	uint64_t least = UINT64_MAX;

	for (uint32_t i = ways->steps_end[place - 1]; i < ways->steps_end[place]; i++) {
		cost.value = ways->costs[ways->steps[i].next] + prices[ways->steps[i].link];
		least = MIN(least, (uint64_t)cost.bits << 32 | ways->steps[i].link);
	}
	cost.bits = (uint32_t)(least >> 32);
	ways->costs[ways->order[place]] = cost.value;
	return (uint32_t)least;
}

/* Without prices, each switch takes its first step. */
static void build_cheapest(struct ways *ways, uint32_t tree, const float *prices)
{
	const struct graph_switch *switches = ways->tree_set->graph->switches;
	uint8_t *restrict exits = tree_set_exits(ways->tree_set, tree);

	if (ways->sink != ways->tree_set->trees[tree].sink)
		find_ways(ways, ways->tree_set->trees[tree].sink);
	ways->costs[ways->sink] = 0;
	for (uint32_t place = 1; place < ways->reached; place++) {
		uint32_t at = ways->order[place];
		uint32_t link = prices ? cheapest_step(ways, place, prices) :
					 ways->steps[ways->steps_end[place - 1]].link;

		exits[at] = (uint8_t)(link - switches[at].first_link);
	}
}

static void build_batch(void *ways, const struct tree_batch *batch, const float *prices)
{
	for (unsigned int i = 0; i < batch->count; i++)
		build_cheapest(ways, batch->trees[i], prices);
}

int shortest_route_hosts(struct tree_set *tree_set, const bool *is_long)
{
	struct ways ways;
	const struct tree_builder builder = {
		.build = build_batch,
		.context = &ways,
		.sibling_price = SIBLING_PRICE,
		.spare_work = SPARE_WORK,
	};

	ways_init(&ways, tree_set, is_long);
	int status = prices_negotiate(tree_set, &builder);

	ways_clear(&ways);
	return status;
}

static void build_plainly(struct tree_set *tree_set, const bool *is_long, bool management_only)
{
	struct ways ways;

	ways_init(&ways, tree_set, is_long);
	for (uint32_t tree = 0; tree < tree_set->tree_count; tree++)
		if (!management_only || !tree_set->trees[tree].hosts)
			build_cheapest(&ways, tree, NULL);
	ways_clear(&ways);
}

void shortest_route_management(struct tree_set *tree_set, const bool *is_long)
{
	build_plainly(tree_set, is_long, true);
}

void shortest_route_plainly(struct tree_set *tree_set)
{
	build_plainly(tree_set, NULL, false);
}

/* By switch: its link toward the sink, if just one lies on a shortest path. Otherwise NO_INDEX. */
static void list_only_steps(const struct ways *ways, uint32_t *only_steps)
{
	memset(only_steps, 0xff, ways->tree_set->graph->switch_count * sizeof(*only_steps));
	for (uint32_t place = 1; place < ways->reached; place++)
		if (ways->steps_end[place] == ways->steps_end[place - 1] + 1)
			only_steps[ways->order[place]] =
				ways->steps[ways->steps_end[place - 1]].link;
}

bool shortest_must_loop(struct tree_set *tree_set)
{
	const struct graph *graph = tree_set->graph;
	uint32_t *only_steps = xcalloc(graph->switch_count, sizeof(*only_steps));
	struct cdg *cdg = cdg_create(graph->link_count);
	struct ways ways;

	ways_init(&ways, tree_set, NULL);
	for (uint32_t sink = 0; sink < graph->switch_count;
	     sink += howmany(graph->switch_count, SAMPLED_SINKS)) {
		if (!graph->switches[sink].host_count)
			continue;
		find_ways(&ways, sink);
		list_only_steps(&ways, only_steps);
		for (uint32_t at = 0; at < graph->switch_count; at++)
			if (only_steps[at] != NO_INDEX &&
			    only_steps[graph->links[only_steps[at]].to] != NO_INDEX)
				cdg_load(cdg, only_steps[at],
					 only_steps[graph->links[only_steps[at]].to], 1);
	}

	bool loops = !cdg_sort(cdg);

	ways_clear(&ways);
	cdg_destroy(cdg);
	free(only_steps);
	return loops;
}

void shortest_detour_management(struct tree_set *tree_set)
{
	struct ordering *ordering = ordering_create(tree_set->graph, ORDER_BY_DISTANCE, 0);
	struct tree_batch batch;

	for (uint32_t cursor = 0; tree_set_next_management(tree_set, NULL, 0, &cursor, &batch);)
		ordering_route(ordering, tree_set, &batch, NULL);
	ordering_destroy(ordering);
}
