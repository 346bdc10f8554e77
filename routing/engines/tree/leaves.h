/* Finds the leaves of a tree by its cables, for when too few hosts are up to show them. */
#ifndef ROUTING_ENGINES_TREE_LEAVES_H
#define ROUTING_ENGINES_TREE_LEAVES_H

#include "routing/graph/graph.h"

/*
 * Also marks the siblings of the marked leaves: switches that have most of their cables to the
 * neighbours of one such leaf. Returns whether any leaf has a sibling, as in every fat tree.
 */
bool leaves_add_siblings(const struct graph *graph, bool *is_leaf);
/* Also marks the leaves of pods that have none marked: they are four hops from the nearest. */
void leaves_add_other_pods(const struct graph *graph, bool *is_leaf);

#endif
