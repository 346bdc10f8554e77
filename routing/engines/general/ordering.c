#include "routing/engines/general/ordering.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/transpose.h"
#include "base/vector.h"

/* A link to an earlier switch, and its reverse. An exit is a link's number within its switch. */
struct climb {
	uint32_t link, reverse;
	int32_t exit, reverse_exit;
	uint32_t place; /* of the earlier switch, in the order */
};

/* Vectors with an element for each tree of a batch. */
#define FOR_EACH_TREE(type) __attribute__((vector_size(BATCH_TREES * sizeof(type))))
typedef float cost_vector FOR_EACH_TREE(float);
typedef int32_t int_vector FOR_EACH_TREE(int32_t);
typedef uint16_t short_vector FOR_EACH_TREE(uint16_t);
typedef uint8_t byte_vector FOR_EACH_TREE(uint8_t);

/* The best ways to the sinks that have been found so far. */
struct way {
	cost_vector cost;
	int_vector exit;
};

struct flow {
	short_vector senders, exit;
};

struct ordering {
	const struct graph *graph;
	uint32_t *switches;    /* by place */
	uint32_t *places;      /* by switch */
	struct climb *climbs;  /* place by place */
	uint32_t *first_climb; /* by place, with one more entry for the end */
	float *unit_prices;
	bool is_wide;

	/* For the latest batch. */
	struct way *ways;   /* by place */
	struct flow *flows; /* by place */
	byte_vector *exits; /* by switch, padded to whole tiles for transpose_tile() */
};

/*
 * Chooses one root for each component. It has at least half as many hosts as any switch there,
 * since routes crowd around the root and on a tree only a leaf has enough ways out. Among those,
 * the highest value in hops wins, and then the most links.
 */
static void choose_roots(const struct graph *graph, const uint32_t *hops, uint32_t *roots)
{
	uint64_t *best = xcalloc(graph->component_count, sizeof(*best));
	uint32_t *most_hosts = xcalloc(graph->component_count, sizeof(*most_hosts));

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		const struct graph_switch *entry = &graph->switches[at];

		most_hosts[entry->component] = MAX(most_hosts[entry->component], entry->host_count);
	}
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		const struct graph_switch *entry = &graph->switches[at];
		uint64_t merit = (uint64_t)hops[at] << 32 | (entry->link_count + 1U);

		if (2U * entry->host_count >= most_hosts[entry->component] &&
		    merit > best[entry->component]) {
			best[entry->component] = merit;
			roots[entry->component] = at;
		}
	}
	free(best);
	free(most_hosts);
}

/* Leaves the variant's roots at the start of order. */
static void find_roots(const struct graph *graph, unsigned int variant, uint32_t *order)
{
	uint32_t *hops = xcalloc(graph->switch_count, sizeof(*hops));
	uint32_t *to_nearest_root = xcalloc(graph->switch_count, sizeof(*to_nearest_root));

	choose_roots(graph, to_nearest_root, order);
	for (unsigned int earlier = 0; earlier < variant; earlier++) {
		graph_search(graph, order, graph->component_count, hops);
		for (uint32_t at = 0; at < graph->switch_count; at++)
			if (!earlier || hops[at] < to_nearest_root[at])
				to_nearest_root[at] = hops[at];
		choose_roots(graph, to_nearest_root, order);
	}
	free(hops);
	free(to_nearest_root);
}

/*
 * Maximum cardinality search. Ties go to the switch that gained a neighbour last, which on a torus
 * fills lines before planes. A stack for each count holds links that lead to candidates.
 */
static void order_by_adjacency(const struct graph *graph, uint32_t *order)
{
	uint32_t *earlier_neighbours = xcalloc(graph->switch_count, sizeof(uint32_t));
	uint32_t *below = xcalloc(graph->link_count, sizeof(*below));
	uint32_t tops[NODE_MAX_PORTS + 1], highest = 0;
	bool *placed = xcalloc(graph->switch_count, sizeof(*placed));

	memset(tops, 0xff, sizeof(tops));
	for (uint32_t place = 0; place < graph->switch_count; place++) {
		for (bool found = place < graph->component_count; !found;) {
			while (tops[highest] == NO_INDEX)
				highest--;
			order[place] = graph->links[tops[highest]].to;
			tops[highest] = below[tops[highest]];
			found = !placed[order[place]];
		}
		placed[order[place]] = true;
		GRAPH_FOR_EACH_LINK(link, graph, order[place]) {
			uint32_t count = ++earlier_neighbours[graph->links[link].to];

			below[link] = tops[count];
			tops[count] = link;
			highest = MAX(highest, count);
		}
	}
	free(earlier_neighbours);
	free(below);
	free(placed);
}

static void list_climbs(struct ordering *ordering)
{
	const struct graph *graph = ordering->graph;
	uint32_t count = 0;

	for (uint32_t place = 0; place < graph->switch_count; place++)
		ordering->places[ordering->switches[place]] = place;
	for (uint32_t place = 0; place < graph->switch_count; place++) {
		GRAPH_FOR_EACH_LINK(link, graph, ordering->switches[place]) {
			const struct graph_link *up = &graph->links[link];

			if (ordering->places[up->to] < place)
				ordering->climbs[count++] = (struct climb){
					.link = link,
					.reverse = up->reverse,
					.exit = (int32_t)(link -
							  graph_links_begin(graph, up->from)),
					.reverse_exit = (int32_t)(up->reverse -
								  graph_links_begin(graph, up->to)),
					.place = ordering->places[up->to],
				};
			ordering->unit_prices[link] = 1;
		}
		ordering->first_climb[place + 1] = count;
	}
}

struct ordering *ordering_create(const struct graph *graph, enum ordering_rule rule,
				 unsigned int variant)
{
	struct ordering *ordering = xcalloc(1, sizeof(*ordering));

	ordering->graph = graph;
	ordering->switches = xcalloc(graph->switch_count, sizeof(*ordering->switches));
	ordering->places = xcalloc(graph->switch_count, sizeof(*ordering->places));
	ordering->climbs = xcalloc(graph->link_count / 2, sizeof(*ordering->climbs));
	ordering->first_climb = xcalloc(graph->switch_count + 1, sizeof(*ordering->first_climb));
	ordering->is_wide = vector_is_wide();
	ordering->ways = xcalloc_huge(graph->switch_count, sizeof(*ordering->ways));
	ordering->flows = xcalloc_huge(graph->switch_count, sizeof(*ordering->flows));
	ordering->exits = xcalloc_huge(graph->switch_count + TILE, sizeof(*ordering->exits));
	ordering->unit_prices = xcalloc(graph->link_count, sizeof(*ordering->unit_prices));
	find_roots(graph, variant, ordering->switches);
	if (rule == ORDER_BY_ADJACENCY)
		order_by_adjacency(graph, ordering->switches);
	else
		graph_search(graph, ordering->switches, graph->component_count, ordering->places);
	list_climbs(ordering);
	return ordering;
}

void ordering_destroy(struct ordering *ordering)
{
	if (!ordering)
		return;
	free(ordering->switches);
	free(ordering->places);
	free(ordering->climbs);
	free(ordering->first_climb);
	free(ordering->ways);
	free(ordering->flows);
	free(ordering->exits);
	free(ordering->unit_prices);
	free(ordering);
}

bool ordering_allows(const struct ordering *ordering, uint32_t link, uint32_t next)
{
	const struct graph_link *links = ordering->graph->links;
	uint32_t corner = ordering->places[links[link].to];

	return corner < ordering->places[links[link].from] ||
	       corner < ordering->places[links[next].to];
}

/* The elements of one where a mask is set, and otherwise those of other. */
#define SELECT(mask, one, other) (((one) & (mask)) | ((other) & ~(mask)))
#define SELECT_COST(mask, one, other) \
	((cost_vector)SELECT(mask, (int_vector)(one), (int_vector)(other)))

static inline void take_if_cheaper(struct way *way, const struct way *onward, float price,
				   int32_t exit)
{
	cost_vector cost = onward->cost + price;
	int_vector is_cheaper = cost < way->cost;

	way->cost = SELECT_COST(is_cheaper, cost, way->cost);
	way->exit = SELECT(is_cheaper, exit, way->exit);
}

/* The cheapest path that only descends, for each switch that has one. */
static inline void choose_descents(const struct ordering *ordering, uint32_t last_sink_place,
				   bool is_one_tree, const float *prices)
{
	for (uint32_t place = last_sink_place; place > 0; place--) {
		const struct climb *end = &ordering->climbs[ordering->first_climb[place + 1]];
		const struct way onward = ordering->ways[place];

		if (is_one_tree && isinf(onward.cost[0]))
			continue;
		for (const struct climb *climb = &ordering->climbs[ordering->first_climb[place]];
		     climb < end; climb++)
			take_if_cheaper(&ordering->ways[climb->place], &onward,
					prices[climb->reverse], climb->reverse_exit);
	}
}

/*
 * Lets each switch climb where that is cheaper. An LFT does not know a packet's input port, so a
 * switch that others descend to must descend too.
 */
static inline void choose_climbs(const struct ordering *ordering, const float *prices)
{
	const struct climb *climb = ordering->climbs;

	for (uint32_t place = 0, count = ordering->graph->switch_count; place < count; place++) {
		const struct climb *end = &ordering->climbs[ordering->first_climb[place + 1]];
		struct way best = ordering->ways[place];
		int_vector must_descend = { 0 };

		for (; climb < end; climb++) {
			const struct way *onward = &ordering->ways[climb->place];

			must_descend |= onward->exit == climb->reverse_exit;
			take_if_cheaper(&best, onward, prices[climb->link], climb->exit);
		}
		struct way *way = &ordering->ways[place];

		way->cost = SELECT_COST(must_descend, way->cost, best.cost);
		way->exit = SELECT(must_descend, way->exit, best.exit);
		ordering->exits[ordering->switches[place]] = __builtin_convertvector(
			__builtin_convertvector(way->exit, short_vector), byte_vector);
	}
}

static inline void find_ways(const struct ordering *ordering, const struct tree_set *tree_set,
			     const struct tree_batch *batch, const float *prices)
{
	/* The compiler keeps the members of a local copy in registers. */
	const struct ordering own = *ordering;
	const struct way none = { (cost_vector){ 0 } + INFINITY, (int_vector){ 0 } + NO_ROUTE };
	uint32_t last_sink_place = 0;

	for (uint32_t place = 0, count = own.graph->switch_count; place < count; place++)
		own.ways[place] = none;
	for (unsigned int i = 0; i < batch->count; i++) {
		uint32_t place = own.places[tree_set->trees[batch->trees[i]].sink];

		own.ways[place].cost[i] = 0;
		last_sink_place = MAX(last_sink_place, place);
	}
	choose_descents(&own, last_sink_place, batch->count == 1, prices);
	choose_climbs(&own, prices);
}

static VECTOR_WIDE void find_ways_wide(const struct ordering *ordering,
				       const struct tree_set *tree_set,
				       const struct tree_batch *batch, const float *prices)
{
	find_ways(ordering, tree_set, batch, prices);
}

void ordering_find_ways(struct ordering *ordering, const struct tree_set *tree_set,
			const struct tree_batch *batch, const float *prices)
{
	(ordering->is_wide ? find_ways_wide : find_ways)(ordering, tree_set, batch,
							 prices ? prices : ordering->unit_prices);
}

void ordering_keep_ways(const struct ordering *ordering, unsigned int index, uint8_t *exits)
{
	const uint8_t *found = (const uint8_t *)ordering->exits + index;

#pragma GCC unroll 8
	for (size_t at = 0, count = ordering->graph->switch_count; at < count; at++)
		exits[at] = found[at * BATCH_TREES];
}

void ordering_route(struct ordering *ordering, struct tree_set *tree_set,
		    const struct tree_batch *batch, const float *prices)
{
	ordering_find_ways(ordering, tree_set, batch, prices);
	for (unsigned int i = 0; i < batch->count; i++)
		ordering_keep_ways(ordering, i, tree_set_exits(tree_set, batch->trees[i]));
}

void ordering_sum_costs(const struct ordering *ordering, float totals[BATCH_TREES])
{
	const struct graph *graph = ordering->graph;
	cost_vector sum = { 0 };

	for (uint32_t place = 0; place < graph->switch_count; place++) {
		const struct way *way = &ordering->ways[place];
		/* All ones, unless the exit is NO_ROUTE and so the cost may be infinite. */
		int_vector has_way = (way->exit - NO_ROUTE) >> 31;

		sum += (cost_vector)((int_vector)way->cost & has_way) *
		       (float)graph->switches[ordering->switches[place]].host_count;
	}
	memcpy(totals, &sum, sizeof(sum));
}

static inline int32_t sum_of(short_vector senders)
{
	typedef uint32_t pair_vector __attribute__((vector_size(sizeof(short_vector))));
	typedef uint64_t half_vector __attribute__((vector_size(sizeof(short_vector))));
	half_vector halves =
		(half_vector)(((pair_vector)senders & UINT16_MAX) + ((pair_vector)senders >> 16));
	uint64_t both = halves[0] + halves[1];

	return (int32_t)((both & UINT32_MAX) + (both >> 32));
}

/* Vector elements beyond the batch's count get no senders. */
static inline void start_flows(const struct ordering *ordering, const struct tree_set *tree_set,
			       const struct tree_batch *batch)
{
	const struct graph *graph = ordering->graph;
	const uint8_t *rows[TILE];
	short_vector in_use = { 0 };

	_Static_assert((int)TILE == (int)BATCH_TREES, "a tile has one row for each tree");
	for (unsigned int i = 0; i < BATCH_TREES; i++) {
		rows[i] = tree_set_exits(tree_set, batch->trees[MIN(i, batch->count - 1)]);
		in_use[i] = i < batch->count ? UINT16_MAX : 0;
	}
	for (uint32_t at = 0; at < graph->switch_count; at += TILE)
		transpose_tile(rows, at, (uint8_t *)&ordering->exits[at], BATCH_TREES);
	for (uint32_t at = 0; at < graph->switch_count; at++)
		ordering->flows[ordering->places[at]] = (struct flow){
			in_use & graph->switches[at].host_count,
			__builtin_convertvector(ordering->exits[at], short_vector),
		};
}

/* Every route climbs and then descends, so one pass each way carries all senders to the sinks. */
static inline void count_routes(const struct ordering *ordering, const struct tree_set *tree_set,
				const struct tree_batch *batch, int sign, int32_t *routes)
{
	const struct ordering own = *ordering;
	uint32_t count = own.graph->switch_count, last_sink_place = 0;
	const struct climb *climb = &own.climbs[own.first_climb[count]];

	start_flows(&own, tree_set, batch);
	for (uint32_t place = count; place--;) {
		const struct flow here = own.flows[place];

		for (const struct climb *first = &own.climbs[own.first_climb[place]];
		     climb > first;) {
			climb--;

			short_vector senders =
				here.senders & (short_vector)(here.exit == (uint16_t)climb->exit);

			own.flows[climb->place].senders += senders;
			routes[climb->link] += sign * sum_of(senders);
		}
	}
	for (unsigned int i = 0; i < batch->count; i++)
		last_sink_place =
			MAX(last_sink_place, own.places[tree_set->trees[batch->trees[i]].sink]);
	for (uint32_t place = 0; place <= last_sink_place; place++) {
		short_vector total = own.flows[place].senders;

		for (const struct climb *end = &own.climbs[own.first_climb[place + 1]]; climb < end;
		     climb++) {
			const struct flow *above = &own.flows[climb->place];
			short_vector senders =
				above->senders &
				(short_vector)(above->exit == (uint16_t)climb->reverse_exit);

			total += senders;
			routes[climb->reverse] += sign * sum_of(senders);
		}
		own.flows[place].senders = total;
	}
}

static VECTOR_WIDE void count_routes_wide(const struct ordering *ordering,
					  const struct tree_set *tree_set,
					  const struct tree_batch *batch, int sign, int32_t *routes)
{
	count_routes(ordering, tree_set, batch, sign, routes);
}

void ordering_count_routes(struct ordering *ordering, const struct tree_set *tree_set,
			   const struct tree_batch *batch, int sign, int32_t *routes)
{
	(ordering->is_wide ? count_routes_wide : count_routes)(ordering, tree_set, batch, sign,
							       routes);
}
