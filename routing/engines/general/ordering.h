/*
 * An order of the switches in which each one but a component's first has an earlier neighbour. A
 * route may climb (go to earlier switches) and then descend (go to later ones), but never climb
 * again. Such routes cannot close a credit loop, and they join any two switches that cables
 * connect.
 *
 * The balance depends on which turns this forbids. Unlike updn's, the order need not follow
 * distances.
 */
#ifndef ROUTING_ENGINES_GENERAL_ORDERING_H
#define ROUTING_ENGINES_GENERAL_ORDERING_H

#include "routing/engines/general/tree_set.h"

enum ordering_rule {
	/* Next comes the switch with the most earlier neighbours: this spreads forbidden turns. */
	ORDER_BY_ADJACENCY,
	/* Breadth first from a leaf: this keeps all shortest host paths of a whole fat tree. */
	ORDER_BY_DISTANCE,
};

struct ordering;

/* The variants, numbered from 0, start from switches that lie far apart. */
struct ordering *ordering_create(const struct graph *graph, enum ordering_rule rule,
				 unsigned int variant);
/* NULL is allowed. */
void ordering_destroy(struct ordering *ordering);

/* Whether a route may go from one link on to the next. */
bool ordering_allows(const struct ordering *ordering, uint32_t link, uint32_t next);

/* Gives each tree the cheapest paths that the order allows. Without prices, every hop costs 1. */
void ordering_route(struct ordering *ordering, struct tree_set *tree_set,
		    const struct tree_batch *batch, const float *prices);

/* ordering_route() in steps, for a caller that compares orderings before it keeps any paths. */
void ordering_find_ways(struct ordering *ordering, const struct tree_set *tree_set,
			const struct tree_batch *batch, const float *prices);
/* For each tree of the last ordering_find_ways(): the cost of its paths from all hosts. */
void ordering_sum_costs(const struct ordering *ordering, float totals[BATCH_TREES]);
/* Copies the exits, by switch, that it found for the tree at this index of the batch. */
void ordering_keep_ways(const struct ordering *ordering, unsigned int index, uint8_t *exits);

/*
 * Adds sign (1 or -1) to routes[link] for each host whose route takes the link. The trees must
 * follow the order, and serve one LID each.
 */
void ordering_count_routes(struct ordering *ordering, const struct tree_set *tree_set,
			   const struct tree_batch *batch, int sign, int32_t *routes);

#endif
