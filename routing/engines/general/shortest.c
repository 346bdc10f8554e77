#include "routing/engines/general/shortest.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/engines/general/ordering.h"
#include "routing/engines/general/prices.h"

enum {
	LONG_LINK_HOPS = 8,
	/* Little, since shortest paths leave later passes little to improve. */
	SPARE_WORK = 20 * 1000 * 1000,
};

/* More than a busy path costs, so that a port's LIDs part wherever they can. */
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
	uint32_t sink;
	uint32_t *hops;	 /* by switch */
	uint32_t *order; /* the switches that reach the sink, nearest first */
	uint32_t reached;
	struct step *steps;	/* those that lead nearer, for each switch in that order */
	uint32_t *steps_end;	/* likewise */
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
		.order = xcalloc(switch_count, sizeof(*ways->order)),
		.steps = xcalloc(tree_set->graph->link_count, sizeof(*ways->steps)),
		.steps_end = xcalloc(switch_count, sizeof(*ways->steps_end)),
		.costs = xcalloc(switch_count, sizeof(*ways->costs)),
	};
	for (size_t i = 0; i < ARRAY_SIZE(ways->queues); i++)
		ways->queues[i].entries = xcalloc(switch_count, sizeof(struct waiting));
}

static void ways_clear(struct ways *ways)
{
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

static void find_ways(struct ways *ways, uint32_t sink)
{
	const struct graph *graph = ways->tree_set->graph;
	const struct waiting *nearest = &(struct waiting){ sink, 0 };
	uint32_t *hops = memset(ways->hops, 0xff, graph->switch_count * sizeof(*hops));
	uint32_t step_count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ways->queues); i++)
		ways->queues[i].head = ways->queues[i].tail = 0;
	ways->sink = sink;
	ways->reached = hops[sink] = 0;
	for (; nearest; nearest = take_nearest(ways)) {
		uint32_t at = nearest->at, own_hops = nearest->hops;

		if (own_hops != hops[at])
			continue;
		GRAPH_FOR_EACH_LINK(link, graph, at) {
			bool is_long = ways->is_long && ways->is_long[link];
			uint32_t next = graph->links[link].to,
				 length = is_long ? LONG_LINK_HOPS : 1;
			struct queue *queue = &ways->queues[is_long];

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

/* With the link below the bits of the cost, one integer minimum finds both. */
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

void shortest_detour_management(struct tree_set *tree_set)
{
	struct ordering *ordering = ordering_create(tree_set->graph, ORDER_BY_DISTANCE, 0);
	struct tree_batch batch;

	for (uint32_t cursor = 0; tree_set_next_management(tree_set, NULL, 0, &cursor, &batch);)
		ordering_route(ordering, tree_set, &batch, NULL);
	ordering_destroy(ordering);
}
