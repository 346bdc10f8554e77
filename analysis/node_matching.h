/*
 * Which node of one topology is which of another. Nodes are matched by GUID, those left over by a
 * name that is unique on both sides, and the rest by their cables.
 */
#ifndef ANALYSIS_NODE_MATCHING_H
#define ANALYSIS_NODE_MATCHING_H

#include "fabric/topology.h"

struct matched_side {
	const struct topology *topology;
	uint32_t *matches; /* for each node, the other side's; or NO_INDEX */
};

/*
 * Allocates and fills the matches of both sides. If expected covers only part of the fabric, a
 * found node that it lacks need not be new, so only one with a factory name counts as a
 * replacement.
 */
void node_matching_run(struct matched_side *expected, struct matched_side *found, bool is_partial);

/* The same port on the other side. NO_INDEX if there is none, or if port is NO_INDEX. */
uint32_t node_matching_port(const struct matched_side *from, const struct matched_side *to,
			    uint32_t port);

/* Whether a GUID says that node is the same device as other_node, of the other topology. */
bool node_matching_is_same(const struct topology *topology, uint32_t node,
			   const struct topology *other, uint32_t other_node);

#endif
