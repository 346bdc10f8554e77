/*
 * Balance by negotiation. A link's price rises steeply with the host routes that cross it, for its
 * rate. Each tree in turn is withdrawn and laid again along the cheapest paths, over a few passes.
 */
#ifndef ROUTING_ENGINES_GENERAL_PRICES_H
#define ROUTING_ENGINES_GENERAL_PRICES_H

#include "routing/engines/general/forest.h"

struct tree_builder {
	/* Sets the exits of a tree, given a price for each link. An idle hop costs about 1. */
	void (*build)(void *context, uint32_t tree, const float *prices);
	void *context;
	/* What a link costs more for each other LID of the same port that takes it. */
	float sibling_price;
	/* Passes after the first are made while they stay below this many trees times links. */
	uint32_t spare_work;
};

/* Builds the trees that lead to hosts. Fails only with -ECANCELED. */
int prices_negotiate(struct forest *forest, const struct tree_builder *builder);

#endif
