/*
 * Balance by negotiation. A link's price rises steeply with the host routes that cross it, for its
 * rate. Each tree in turn is withdrawn and laid again along the cheapest paths, over a few passes.
 */
#ifndef ROUTING_ENGINES_GENERAL_PRICES_H
#define ROUTING_ENGINES_GENERAL_PRICES_H

#include "routing/engines/general/tree_set.h"

/* Floats that are not negative sort as their bits do, and integers are compared without a branch.
 */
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
	/* With it, by sink: only sinks of one kind, below SINK_KINDS, share a batch. Builds may
	 * change it. */
	const uint8_t *sink_kinds;
	void *context;
	/* What a link costs more for each other LID of the same port that takes it. */
	float sibling_price;
	/* Passes after the first are made while they stay below this many trees times links. */
	uint32_t spare_work;
};

/* Builds the trees that lead to hosts. Fails only with -ECANCELED. */
int prices_negotiate(struct tree_set *tree_set, const struct tree_builder *builder);

#endif
