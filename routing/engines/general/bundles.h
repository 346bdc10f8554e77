/*
 * The switch graph with parallel cables merged, so that two switches share at most one link each
 * way. Its cost reflects the sum of their rates. Engines choose among these links, and only the
 * writing of tables goes back to single cables.
 */
#ifndef ROUTING_ENGINES_GENERAL_BUNDLES_H
#define ROUTING_ENGINES_GENERAL_BUNDLES_H

#include "routing/graph/graph.h"

struct bundles {
	struct graph graph; /* has no port_links */
	struct graph *cables;
	/* Link i of graph stands for the links of cables from entry i up to entry i + 1. */
	uint32_t *first_cable;
};

struct bundles *bundles_create(const struct topology *topology);
void bundles_destroy(struct bundles *bundles);

/* The link from one switch to another, or NO_INDEX. */
uint32_t bundles_link_between(const struct graph *graph, uint32_t from, uint32_t to);

#endif
