/*
 * The groups of a dragonfly, inferred from the cables. In a Dragonfly, the switches of a group are
 * all cabled to each other. In a Dragonfly+, a group is a two-level tree, whose leaves have the
 * hosts and whose spines have the cables to other groups. Some cables may be missing.
 */
#ifndef ROUTING_ENGINES_GENERAL_GROUPS_H
#define ROUTING_ENGINES_GENERAL_GROUPS_H

#include "routing/graph/graph.h"

struct groups {
	uint32_t *of_switch; /* its group, as the index of one switch in that group */
	uint32_t count;
	bool are_trees;
};

/* For a graph of bundles. On success, the caller frees of_switch. */
int groups_infer(struct groups *groups, const struct graph *graph, struct error *why);

#endif
