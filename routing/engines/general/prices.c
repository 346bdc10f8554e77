#include "routing/engines/general/prices.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "base/vector.h"
#include "fabric/next_hops.h"

enum {
	MOST_PASSES = 3,
	/* Trees between two updates of the typical load; fewer at first, while it grows fast. */
	RESCALE_PERIOD = 64,
	MAX_SIBLINGS = 7,
	/* Of a load to the typical one; keeps prices finite. */
	HIGHEST_RATIO = 100,
	/* In trees times links. Below this, batches would save little time and cost some balance.
	 */
	LEAST_WORK_FOR_BATCHES = 40 * 1000 * 1000,
};

struct market {
	struct tree_set *tree_set;
	const struct tree_builder *builder;
	/* By link. */
	int32_t *routes;
	float *costs, *prices;
	uint16_t *far_ends; /* with one more, for the switches at which a tree has no link */
	float per_typical_load;

	struct next_hops hops; /* of one tree */
	uint32_t *links;       /* by switch, for that tree */
	bool is_first_pass, is_wide;
	uint32_t built, next_rescale; /* trees in this pass */
};

static float load_of(const struct market *market, uint32_t link)
{
	return (float)market->routes[link] * market->costs[link];
}

/* With the eighth power of the load, the busiest links are all that counts. */
static inline void reprice(const struct market *market, uint32_t link)
{
	union float_bits ratio = { load_of(market, link) * market->per_typical_load };

	ratio.bits = MIN(ratio.bits, (union float_bits){ HIGHEST_RATIO }.bits);

	float fourth = (ratio.value * ratio.value) * (ratio.value * ratio.value);

	market->prices[link] = 1 + fourth * fourth * market->costs[link];
}

static inline void reprice_each(const struct market *market)
{
	const struct market own = *market;
	uint32_t link_count = own.tree_set->graph->link_count;

#pragma omp simd
	for (uint32_t link = 0; link < link_count; link++)
		reprice(&own, link);
}

static VECTOR_WIDE void reprice_each_wide(const struct market *market)
{
	reprice_each(market);
}

static void reprice_all(const struct market *market)
{
	(market->is_wide ? reprice_each_wide : reprice_each)(market);
}

/* The typical load is the one that an average route meets, so idle links do not lower it. */
static void rescale(struct market *market)
{
	uint32_t link_count = market->tree_set->graph->link_count;
	double routes = 0, met = 0;

	for (uint32_t link = 0; link < link_count; link++) {
		routes += market->routes[link];
		met += (double)market->routes[link] * load_of(market, link);
	}
	market->per_typical_load = met > 0 ? (float)(routes / met) : 0;
	reprice_all(market);
}

static void book_tree(struct market *market, uint32_t tree, int sign)
{
	const struct graph graph = *market->tree_set->graph;
	const uint8_t *exits = tree_set_exits(market->tree_set, tree);
	int32_t hosts = sign * market->tree_set->trees[tree].hosts;
	/* The compiler keeps the members of a local copy in registers. */
	const struct market own = *market;

	for (uint32_t at = 0; at < graph.switch_count; at++) {
		own.links[at] = exits[at] == NO_ROUTE ? graph.link_count :
							graph.switches[at].first_link + exits[at];
		own.hops.next[at] = own.far_ends[own.links[at]];
	}
	next_hops_sort(&market->hops);
	for (uint32_t i = 0, count = market->hops.reached_count; i < count; i++) {
		uint32_t at = own.hops.reached[i];

		if (own.links[at] == graph.link_count)
			continue;
		own.routes[own.links[at]] += hosts * (int32_t)next_hops_senders(&own.hops, at);
		reprice(&own, own.links[at]);
	}
}

/* Adds the routes of some trees to the links (sign 1), or withdraws them (sign -1). */
static void book(struct market *market, const struct tree_batch *batch, int sign)
{
	const struct tree_builder *builder = market->builder;

	if (batch->count > 1 &&
	    builder->count_routes(builder->context, batch, sign, market->routes))
		reprice_all(market);
	else
		for (unsigned int i = 0; i < batch->count; i++)
			book_tree(market, batch->trees[i], sign);
}

/* Raises the prices of the links that a tree's siblings take; with 0, restores them. */
static void surcharge_siblings(struct market *market, uint32_t tree, float surcharge)
{
	const struct tree_set *tree_set = market->tree_set;

	for (uint32_t sibling = tree - MIN(tree_set->trees[tree].siblings, MAX_SIBLINGS);
	     sibling < tree; sibling++) {
		for (uint32_t at = 0; at < tree_set->graph->switch_count; at++) {
			uint32_t link = tree_set_link(tree_set, sibling, at);

			if (link != NO_INDEX && surcharge > 0)
				market->prices[link] += surcharge;
			else if (link != NO_INDEX)
				reprice(market, link);
		}
	}
}

static void lay_batch(struct market *market, const struct tree_batch *batch)
{
	const struct tree_builder *builder = market->builder;

	if (market->built >= market->next_rescale) {
		uint32_t built = market->built + 1;

		rescale(market);
		market->next_rescale =
			built +
			(market->is_first_pass ? MIN(built / 8, RESCALE_PERIOD) : RESCALE_PERIOD);
	}
	market->built += batch->count;
	if (!market->is_first_pass)
		book(market, batch, -1);
	surcharge_siblings(market, batch->trees[0], builder->sibling_price);
	builder->build(builder->context, batch, market->prices);
	surcharge_siblings(market, batch->trees[0], 0);
	book(market, batch, 1);
}

/* Lists one tree of each sink that has so many, by the sinks' kinds. Returns their number. */
static uint32_t list_round(const struct market *market, uint32_t round, uint32_t *trees,
			   uint32_t *kind_ends)
{
	const struct tree_set *tree_set = market->tree_set;
	uint32_t count = 0;

	for (unsigned int kind = 0; kind < SINK_KINDS; kind++) {
		for (uint32_t sink = 0; sink < tree_set->graph->switch_count; sink++) {
			uint32_t tree = tree_set->first_tree[sink] + round;

			if (market->builder->sink_kinds[sink] == kind &&
			    tree < tree_set->first_tree[sink + 1] && tree_set->trees[tree].hosts)
				trees[count++] = tree;
		}
		kind_ends[kind] = count;
	}
	return count;
}

/* Sinks whose GUIDs are close often lie close and compete, so batches are drawn at random. */
static void lay_in_batches(struct market *market)
{
	const struct tree_set *tree_set = market->tree_set;
	uint32_t *trees = xcalloc(tree_set->graph->switch_count, sizeof(*trees));
	uint32_t kind_ends[SINK_KINDS];

	for (uint32_t round = 0; list_round(market, round, trees, kind_ends); round++) {
		for (uint32_t kind = 0, first = 0; kind < SINK_KINDS; first = kind_ends[kind++]) {
			uint32_t batches = howmany(kind_ends[kind] - first, BATCH_TREES);

			rng_shuffle(&(struct rng){ round }, trees + first, kind_ends[kind] - first);
			for (uint32_t i = 0; i < batches && !routing_is_cancelled(tree_set->in);
			     i++) {
				struct tree_batch batch = { 0 };

				for (uint32_t place = first + i; place < kind_ends[kind];
				     place += batches)
					batch.trees[batch.count++] = trees[place];
				lay_batch(market, &batch);
			}
		}
	}
	free(trees);
}

static uint64_t work_of_pass(const struct tree_set *tree_set)
{
	return (uint64_t)tree_set->tree_count * tree_set->graph->link_count;
}

/*
 * The trees of a batch do not see each other's routes. That does no harm where nearly all switches
 * have hosts, but where a few upper switches carry all routes, the whole batch would pick the same
 * one. A tree with siblings needs prices of its own.
 */
static bool suits_batches(const struct market *market)
{
	const struct tree_set *tree_set = market->tree_set;

	for (uint32_t tree = 0; tree < tree_set->tree_count; tree++)
		if (tree_set->trees[tree].siblings)
			return false;
	return market->builder->count_routes && work_of_pass(tree_set) >= LEAST_WORK_FOR_BATCHES &&
	       4 * market->hops.source_count >= 3 * tree_set->graph->switch_count;
}

static int run_pass(struct market *market, bool is_first)
{
	const struct tree_set *tree_set = market->tree_set;

	market->is_first_pass = is_first;
	market->built = market->next_rescale = 0;
	if (suits_batches(market))
		lay_in_batches(market);
	else
		for (uint32_t tree = 0; tree < tree_set->tree_count; tree++)
			if (tree_set->trees[tree].hosts && !routing_is_cancelled(tree_set->in))
				lay_batch(market, &(struct tree_batch){ { tree }, 1 });
	return routing_is_cancelled(tree_set->in) ? -ECANCELED : 0;
}

/* Whether the busiest link carries only what the hosts of some switch must send over it. */
static bool is_optimal(const struct market *market)
{
	const struct graph *graph = market->tree_set->graph;
	float peak = 0, bound = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		float hosts = graph->switches[at].host_count, capacity = 0;

		GRAPH_FOR_EACH_LINK(link, graph, at) {
			peak = MAX(peak, load_of(market, link));
			capacity += 1 / graph->links[link].cost;
		}
		if (capacity > 0)
			bound = MAX(bound, hosts * ((float)graph->host_count - hosts) / capacity);
	}
	return peak <= bound;
}

static struct market market_create(struct tree_set *tree_set, const struct tree_builder *builder)
{
	const struct graph *graph = tree_set->graph;
	struct market market = {
		.tree_set = tree_set,
		.builder = builder,
		.routes = xcalloc(graph->link_count, sizeof(*market.routes)),
		.costs = xcalloc(graph->link_count, sizeof(*market.costs)),
		.prices = xcalloc(graph->link_count, sizeof(*market.prices)),
		.far_ends = xcalloc(graph->link_count + 1, sizeof(*market.far_ends)),
		.links = xcalloc(graph->switch_count, sizeof(*market.links)),
		.is_wide = vector_is_wide(),
	};

	for (uint32_t link = 0; link < graph->link_count; link++) {
		market.costs[link] = graph->links[link].cost;
		market.far_ends[link] = (uint16_t)graph->links[link].to;
	}
	market.far_ends[graph->link_count] = (uint16_t)graph->switch_count;
	next_hops_init(&market.hops, graph->switch_count);
	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (graph->switches[at].host_count)
			next_hops_add_source(&market.hops, at, graph->switches[at].host_count);
	return market;
}

int prices_negotiate(struct tree_set *tree_set, const struct tree_builder *builder)
{
	uint64_t passes = MIN(MOST_PASSES, 1 + builder->spare_work / (work_of_pass(tree_set) + 1));
	struct market market = market_create(tree_set, builder);
	int status = run_pass(&market, true);

	while (!status && --passes && !is_optimal(&market))
		status = run_pass(&market, false);
	next_hops_clear(&market.hops);
	free(market.routes);
	free(market.costs);
	free(market.prices);
	free(market.far_ends);
	free(market.links);
	return status;
}
