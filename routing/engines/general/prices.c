#include "routing/engines/general/prices.h"

#include <errno.h>

#include "base/alloc.h"

enum {
	MOST_PASSES = 3,
	/* Trees between two updates of the typical load; fewer at first, while it grows fast. */
	RESCALE_PERIOD = 64,
	MAX_SIBLINGS = 7,
	/* Of a load to the typical one; keeps prices finite. */
	HIGHEST_RATIO = 100,
};

struct market {
	struct forest *forest;
	struct tree_flows flows;
	int64_t *routes; /* by link */
	float *prices;	 /* by link */
	float per_typical_load;
};

static float load_of(const struct market *market, uint32_t link)
{
	return (float)market->routes[link] * market->forest->graph->links[link].cost;
}

/* With the eighth power of the load, the busiest links are all that counts. */
static inline void reprice(struct market *market, uint32_t link)
{
	float ratio = MIN(load_of(market, link) * market->per_typical_load, HIGHEST_RATIO);
	float fourth = (ratio * ratio) * (ratio * ratio);

	market->prices[link] = 1 + fourth * fourth * market->forest->graph->links[link].cost;
}

/* The typical load is the one that an average route meets, so idle links do not lower it. */
static void rescale(struct market *market)
{
	uint32_t link_count = market->forest->graph->link_count;
	double routes = 0, met = 0;

	for (uint32_t link = 0; link < link_count; link++) {
		routes += (double)market->routes[link];
		met += (double)market->routes[link] * load_of(market, link);
	}
	market->per_typical_load = met > 0 ? (float)(routes / met) : 0;
	for (uint32_t link = 0; link < link_count; link++)
		reprice(market, link);
}

/* Adds a tree's routes to the links (sign 1), or withdraws them (sign -1). */
static void book(struct market *market, uint32_t tree, int sign)
{
	int64_t hosts = sign * market->forest->trees[tree].hosts;

	tree_flows_count(&market->flows, market->forest, tree);
	for (uint32_t at = 0; at < market->forest->graph->switch_count; at++) {
		uint32_t link = market->flows.links[at];

		if (link != NO_INDEX && market->flows.senders[at]) {
			market->routes[link] += hosts * market->flows.senders[at];
			reprice(market, link);
		}
	}
}

/* Raises the prices of the links that a tree's siblings take; with 0, restores them. */
static void surcharge_siblings(struct market *market, uint32_t tree, float surcharge)
{
	const struct forest *forest = market->forest;

	for (uint32_t sibling = tree - MIN(forest->trees[tree].siblings, MAX_SIBLINGS);
	     sibling < tree; sibling++) {
		for (uint32_t at = 0; at < forest->graph->switch_count; at++) {
			uint32_t link = forest_link(forest, sibling, at);

			if (link != NO_INDEX && surcharge > 0)
				market->prices[link] += surcharge;
			else if (link != NO_INDEX)
				reprice(market, link);
		}
	}
}

static int run_pass(struct market *market, const struct tree_builder *builder, bool first)
{
	const struct forest *forest = market->forest;
	uint32_t built = 0, next_rescale = 0;

	for (uint32_t tree = 0; tree < forest->tree_count; tree++) {
		if (!forest->trees[tree].hosts)
			continue;
		if (routing_is_cancelled(forest->in))
			return -ECANCELED;
		if (built++ == next_rescale) {
			rescale(market);
			next_rescale =
				built + (first ? MIN(built / 8, RESCALE_PERIOD) : RESCALE_PERIOD);
		}
		if (!first)
			book(market, tree, -1);
		surcharge_siblings(market, tree, builder->sibling_price);
		builder->build(builder->context, tree, market->prices);
		surcharge_siblings(market, tree, 0);
		book(market, tree, 1);
	}
	return 0;
}

/* Whether the busiest link carries only what the hosts of some switch must send over it. */
static bool is_optimal(const struct market *market)
{
	const struct graph *graph = market->forest->graph;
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

int prices_negotiate(struct forest *forest, const struct tree_builder *builder)
{
	uint32_t link_count = forest->graph->link_count;
	uint64_t work = (uint64_t)forest->tree_count * link_count;
	uint64_t passes = MIN(MOST_PASSES, 1 + builder->spare_work / (work + 1));
	struct market market = {
		.forest = forest,
		.routes = xcalloc(link_count, sizeof(*market.routes)),
		.prices = xcalloc(link_count, sizeof(*market.prices)),
	};

	tree_flows_init(&market.flows, forest);
	int status = run_pass(&market, builder, true);

	while (!status && --passes && !is_optimal(&market))
		status = run_pass(&market, builder, false);
	tree_flows_clear(&market.flows);
	free(market.routes);
	free(market.prices);
	return status;
}
