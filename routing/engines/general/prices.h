/*
 * Balances routes by link prices. A link's price rises steeply with the host routes that cross it,
 * relative to its rate. Each tree in turn is removed and built again along the cheapest paths, over
 * a few passes.
 */
#ifndef ROUTING_ENGINES_GENERAL_PRICES_H
#define ROUTING_ENGINES_GENERAL_PRICES_H

#include "routing/engines/general/tree_set.h"

/* Floats of 0 or more sort as their bits do, and integers compare without a branch. */
union float_bits {
	float value;
	uint32_t bits;
};

enum { SINK_KINDS = SL_COUNT + 1 };

struct tree_builder {
	/* Sets the exits of some trees, given a price for each link. An idle hop costs about 1. */
	void (*build)(void *context, const struct tree_batch *batch, const float *prices);
	/*
	 * Optional, for a builder that is much faster with several trees at once. It adds the
	 * routes of a batch, times sign, to each link's, or returns false to have them counted tree
	 * by tree.
	 */
	bool (*count_routes)(void *context, const struct tree_batch *batch, int sign,
			     int32_t *routes);
	/*
	 * Needed with count_routes. By sink, a number below SINK_KINDS: only sinks with the same
	 * one share a batch. build may change the numbers.
	 */
	const uint8_t *sink_kinds;
	void *context;
	/* Added to a link's price for each other LID of the same port that takes it. */
	float sibling_price;
	/* Limits the passes after the first: their sum of trees times links stays below this. */
	uint32_t spare_work;
};

/* Builds the trees that lead to hosts. Fails only with -ECANCELED. */
int prices_negotiate(struct tree_set *tree_set, const struct tree_builder *builder);

#endif
