#include "routing/engines/general/ordering.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"

/* A link to an earlier switch. */
struct climb {
	uint32_t place; /* of that switch */
	uint32_t link, reverse;
};

/* The best way to the sink found so far. */
struct choice {
	float cost;
	uint32_t link;
	uint32_t next_place;
	bool entered_downward;
};

struct ordering {
	const struct graph *graph;
	uint32_t *switches;	/* by place */
	uint32_t *places;	/* by switch */
	struct climb *climbs;	/* place by place */
	uint32_t *first_climb;	/* by place, with one more entry for the end */
	struct choice *choices; /* by place */
	float *unit_prices;
};

/*
 * One root for each component: a switch with a fair share of hosts, since routes crowd around the
 * root and on a tree only a leaf has enough ways out. Then the farthest in hops, if there are any,
 * and then the best connected.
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
			uint32_t other = ordering->places[graph->links[link].to];

			if (other < place)
				ordering->climbs[count++] =
					(struct climb){ other, link, graph->links[link].reverse };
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
	ordering->choices = xcalloc(graph->switch_count, sizeof(*ordering->choices));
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
	free(ordering->choices);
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

/* The cheapest path that only descends, for each switch that has one. */
static void choose_descents(struct ordering *ordering, uint32_t sink_place, const float *prices)
{
	struct choice *choices = ordering->choices;

	for (uint32_t place = 0; place < ordering->graph->switch_count; place++)
		choices[place] = (struct choice){ .cost = INFINITY, .link = NO_INDEX };
	choices[sink_place].cost = 0;
	for (uint32_t place = sink_place; place > 0; place--) {
		if (isinf(choices[place].cost))
			continue;
		for (uint32_t i = ordering->first_climb[place];
		     i < ordering->first_climb[place + 1]; i++) {
			const struct climb *climb = &ordering->climbs[i];
			float cost = choices[place].cost + prices[climb->reverse];

			if (cost < choices[climb->place].cost)
				choices[climb->place] =
					(struct choice){ cost, climb->reverse, place, false };
		}
	}
}

/* False if no climb is cheaper than the choice so far. */
static bool choose_climb(struct ordering *ordering, uint32_t place, const float *prices)
{
	struct choice *choices = ordering->choices;
	float least = choices[place].cost;
	uint32_t best = NO_INDEX;

	for (uint32_t i = ordering->first_climb[place]; i < ordering->first_climb[place + 1]; i++) {
		const struct climb *climb = &ordering->climbs[i];
		float cost = choices[climb->place].cost + prices[climb->link];

		best = cost < least ? climb->link : best;
		least = cost < least ? cost : least;
	}
	choices[place].cost = least;
	choices[place].link = best == NO_INDEX ? choices[place].link : best;
	return best != NO_INDEX;
}

/* A table cannot see how a packet came, so a switch that others descend to must descend too. */
float ordering_route(struct ordering *ordering, struct forest *forest, uint32_t tree,
		     const float *prices)
{
	const struct graph *graph = ordering->graph;
	float total = 0;

	prices = prices ? prices : ordering->unit_prices;
	choose_descents(ordering, ordering->places[forest->trees[tree].sink], prices);
	for (uint32_t place = 0; place < graph->switch_count; place++) {
		const struct choice *choice = &ordering->choices[place];
		bool climbs = !choice->entered_downward && choose_climb(ordering, place, prices);
		uint32_t at = ordering->switches[place];

		if (choice->link == NO_INDEX)
			continue;
		if (!climbs)
			ordering->choices[choice->next_place].entered_downward = true;
		forest_set_link(forest, tree, at, choice->link);
		total += choice->cost * (float)graph->switches[at].host_count;
	}
	return total;
}
