#include "routing/engines/general/prices.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "base/vector.h"
#include "fabric/next_hops.h"
#include "routing/graph/load_bounds.h"

enum {
	MOST_PASSES = 3,
	/* Trees between two updates of the typical load; fewer at first, while it grows fast. */
	RESCALE_PERIOD = 64,
	MAX_SIBLINGS = 7,
	/* Limits a link's load divided by the typical load, to keep prices finite. */
	HIGHEST_RATIO = 100,
	/* In trees times links. Below it, batches save little time and cost some balance. */
	LEAST_WORK_FOR_BATCHES = 40 * 1000 * 1000,
};

struct pricing {
	struct tree_set *tree_set;
	const struct tree_builder *builder;
	/* By link. */
	int32_t *routes;
	float *costs, *prices;
	uint16_t *far_ends; /* and one more entry, which stands for no link */
	float per_typical_load;

	struct next_hops hops; /* of one tree */
	uint32_t *links;       /* by switch, for that tree */
	bool is_first_pass, is_wide;
	uint32_t built, next_rescale; /* trees in this pass */
};

static float load_of(const struct pricing *pricing, uint32_t link)
{
	return (float)pricing->routes[link] * pricing->costs[link];
}

/* The price grows with the eighth power of the load, so only the busiest links matter. */
static inline void reprice(const struct pricing *pricing, uint32_t link)
{
	union float_bits ratio = { load_of(pricing, link) * pricing->per_typical_load };

	ratio.bits = MIN(ratio.bits, (union float_bits){ HIGHEST_RATIO }.bits);

	float fourth = (ratio.value * ratio.value) * (ratio.value * ratio.value);

	pricing->prices[link] = 1 + fourth * fourth * pricing->costs[link];
}

static inline void reprice_each(const struct pricing *pricing)
{
	const struct pricing own = *pricing;
	uint32_t link_count = own.tree_set->graph->link_count;

#pragma omp simd
	for (uint32_t link = 0; link < link_count; link++)
		reprice(&own, link);
}

static VECTOR_WIDE void reprice_each_wide(const struct pricing *pricing)
{
	reprice_each(pricing);
}

static void reprice_all(const struct pricing *pricing)
{
	(pricing->is_wide ? reprice_each_wide : reprice_each)(pricing);
}

/* The typical load is the one that an average route meets, so idle links do not lower it. */
static void rescale(struct pricing *pricing)
{
	uint32_t link_count = pricing->tree_set->graph->link_count;
	double routes = 0, met = 0;

	for (uint32_t link = 0; link < link_count; link++) {
		routes += pricing->routes[link];
		met += (double)pricing->routes[link] * load_of(pricing, link);
	}
	pricing->per_typical_load = met > 0 ? (float)(routes / met) : 0;
	reprice_all(pricing);
}

static void add_tree_routes(struct pricing *pricing, uint32_t tree, int sign)
{
	const struct graph graph = *pricing->tree_set->graph;
	const uint8_t *exits = tree_set_exits(pricing->tree_set, tree);
	int32_t hosts = sign * pricing->tree_set->trees[tree].hosts;
	/* The compiler keeps the members of a local copy in registers. */
	const struct pricing own = *pricing;

	for (uint32_t at = 0; at < graph.switch_count; at++) {
		own.links[at] = exits[at] == NO_ROUTE ? graph.link_count :
							graph.switches[at].first_link + exits[at];
		own.hops.next[at] = own.far_ends[own.links[at]];
	}
	next_hops_sort(&pricing->hops);
	for (uint32_t i = 0, count = pricing->hops.reached_count; i < count; i++) {
		uint32_t at = own.hops.reached[i];

		if (own.links[at] == graph.link_count)
			continue;
		own.routes[own.links[at]] += hosts * (int32_t)next_hops_senders(&own.hops, at);
		reprice(&own, own.links[at]);
	}
}

/* Adds the routes of some trees to the links (sign 1), or withdraws them (sign -1). */
static void add_routes(struct pricing *pricing, const struct tree_batch *batch, int sign)
{
	const struct tree_builder *builder = pricing->builder;

	if (batch->count > 1 &&
	    builder->count_routes(builder->context, batch, sign, pricing->routes))
		reprice_all(pricing);
	else
		for (unsigned int i = 0; i < batch->count; i++)
			add_tree_routes(pricing, batch->trees[i], sign);
}

/* Raises the prices of the links that a tree's siblings take; with 0, restores them. */
static void surcharge_siblings(struct pricing *pricing, uint32_t tree, float surcharge)
{
	const struct tree_set *tree_set = pricing->tree_set;

	for (uint32_t sibling = tree - MIN(tree_set->trees[tree].siblings, MAX_SIBLINGS);
	     sibling < tree; sibling++) {
		for (uint32_t at = 0; at < tree_set->graph->switch_count; at++) {
			uint32_t link = tree_set_link(tree_set, sibling, at);

			if (link != NO_INDEX && surcharge > 0)
				pricing->prices[link] += surcharge;
			else if (link != NO_INDEX)
				reprice(pricing, link);
		}
	}
}

static void rebuild_batch(struct pricing *pricing, const struct tree_batch *batch)
{
	const struct tree_builder *builder = pricing->builder;

	if (pricing->built >= pricing->next_rescale) {
		uint32_t built = pricing->built + 1;

		rescale(pricing);
		pricing->next_rescale =
			built +
			(pricing->is_first_pass ? MIN(built / 8, RESCALE_PERIOD) : RESCALE_PERIOD);
	}
	pricing->built += batch->count;
	if (!pricing->is_first_pass)
		add_routes(pricing, batch, -1);
	surcharge_siblings(pricing, batch->trees[0], builder->sibling_price);
	builder->build(builder->context, batch, pricing->prices);
	surcharge_siblings(pricing, batch->trees[0], 0);
	add_routes(pricing, batch, 1);
}

/* Lists tree number round of each sink that has one, grouped by kind. Returns the count. */
static uint32_t list_round(const struct pricing *pricing, uint32_t round, uint32_t *trees,
			   uint32_t *kind_ends)
{
	const struct tree_set *tree_set = pricing->tree_set;
	uint32_t count = 0;

	for (unsigned int kind = 0; kind < SINK_KINDS; kind++) {
		for (uint32_t sink = 0; sink < tree_set->graph->switch_count; sink++) {
			uint32_t tree = tree_set->first_tree[sink] + round;

			if (pricing->builder->sink_kinds[sink] == kind &&
			    tree < tree_set->first_tree[sink + 1] && tree_set->trees[tree].hosts)
				trees[count++] = tree;
		}
		kind_ends[kind] = count;
	}
	return count;
}

/* Sinks whose GUIDs are close often lie close and compete, so batches are drawn at random. */
static void rebuild_in_batches(struct pricing *pricing)
{
	const struct tree_set *tree_set = pricing->tree_set;
	uint32_t *trees = xcalloc(tree_set->graph->switch_count, sizeof(*trees));
	uint32_t kind_ends[SINK_KINDS];

	for (uint32_t round = 0; list_round(pricing, round, trees, kind_ends); round++) {
		for (uint32_t kind = 0, first = 0; kind < SINK_KINDS; first = kind_ends[kind++]) {
			uint32_t batches = howmany(kind_ends[kind] - first, BATCH_TREES);

			rng_shuffle(&(struct rng){ round }, trees + first, kind_ends[kind] - first);
			for (uint32_t i = 0; i < batches && !routing_is_cancelled(tree_set->in);
			     i++) {
				struct tree_batch batch = { 0 };

				for (uint32_t place = first + i; place < kind_ends[kind];
				     place += batches)
					batch.trees[batch.count++] = trees[place];
				rebuild_batch(pricing, &batch);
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
static bool suits_batches(const struct pricing *pricing)
{
	const struct tree_set *tree_set = pricing->tree_set;

	for (uint32_t tree = 0; tree < tree_set->tree_count; tree++)
		if (tree_set->trees[tree].siblings)
			return false;
	return pricing->builder->count_routes && work_of_pass(tree_set) >= LEAST_WORK_FOR_BATCHES &&
	       4 * pricing->hops.source_count >= 3 * tree_set->graph->switch_count;
}

static int run_pass(struct pricing *pricing, bool is_first)
{
	const struct tree_set *tree_set = pricing->tree_set;

	pricing->is_first_pass = is_first;
	pricing->built = pricing->next_rescale = 0;
	if (suits_batches(pricing))
		rebuild_in_batches(pricing);
	else
		for (uint32_t tree = 0; tree < tree_set->tree_count; tree++)
			if (tree_set->trees[tree].hosts && !routing_is_cancelled(tree_set->in))
				rebuild_batch(pricing, &(struct tree_batch){ { tree }, 1 });
	return routing_is_cancelled(tree_set->in) ? -ECANCELED : 0;
}

/* Whether the busiest link carries only what the hosts of some switch must send over it. */
static bool is_optimal(const struct pricing *pricing)
{
	const struct graph *graph = pricing->tree_set->graph;

	return load_peak(graph, (const uint32_t *)pricing->routes) <= load_bound_if_even(graph);
}

static struct pricing pricing_create(struct tree_set *tree_set, const struct tree_builder *builder)
{
	const struct graph *graph = tree_set->graph;
	struct pricing pricing = {
		.tree_set = tree_set,
		.builder = builder,
		.routes = xcalloc(graph->link_count, sizeof(*pricing.routes)),
		.costs = xcalloc(graph->link_count, sizeof(*pricing.costs)),
		.prices = xcalloc(graph->link_count, sizeof(*pricing.prices)),
		.far_ends = xcalloc(graph->link_count + 1, sizeof(*pricing.far_ends)),
		.links = xcalloc(graph->switch_count, sizeof(*pricing.links)),
		.is_wide = vector_is_wide(),
	};

	for (uint32_t link = 0; link < graph->link_count; link++) {
		pricing.costs[link] = graph->links[link].cost;
		pricing.far_ends[link] = (uint16_t)graph->links[link].to;
	}
	pricing.far_ends[graph->link_count] = (uint16_t)graph->switch_count;
	next_hops_init(&pricing.hops, graph->switch_count);
	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (graph->switches[at].host_count)
			next_hops_add_source(&pricing.hops, at, graph->switches[at].host_count);
	return pricing;
}

int prices_negotiate(struct tree_set *tree_set, const struct tree_builder *builder)
{
	uint64_t passes = MIN(MOST_PASSES, 1 + builder->spare_work / (work_of_pass(tree_set) + 1));
	struct pricing pricing = pricing_create(tree_set, builder);
	int status = run_pass(&pricing, true);

	while (!status && --passes && !is_optimal(&pricing))
		status = run_pass(&pricing, false);
	next_hops_clear(&pricing.hops);
	free(pricing.routes);
	free(pricing.costs);
	free(pricing.prices);
	free(pricing.far_ends);
	free(pricing.links);
	return status;
}
