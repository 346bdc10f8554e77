/*
 * The switch graph with parallel cables merged into bundles, so that two switches share at most one
 * link each way. A link's cost reflects the sum of its cables' rates. Engines choose among these
 * links; single cables are chosen only when the tables are written.
 */
#ifndef ROUTING_ENGINES_GENERAL_BUNDLES_H
#define ROUTING_ENGINES_GENERAL_BUNDLES_H

#include "routing/graph/graph.h"

struct bundles {
	struct graph graph; /* has no port_links */
	struct graph *cables;
	/*
	 * Link i of graph merges the links of cables from first_cable[i] up to first_cable[i + 1].
	 */
	uint32_t *first_cable;
};

struct bundles *bundles_create(const struct topology *topology);
void bundles_destroy(struct bundles *bundles);

/* The link from one switch to another, or NO_INDEX. */
uint32_t bundles_link_between(const struct graph *graph, uint32_t from, uint32_t to);

#endif
