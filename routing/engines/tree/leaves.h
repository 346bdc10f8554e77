/* Finds the leaves of a tree by its cables, for when too few hosts are up to show them. */
#ifndef ROUTING_ENGINES_TREE_LEAVES_H
#define ROUTING_ENGINES_TREE_LEAVES_H

#include "routing/graph/graph.h"

/*
 * Marks, beside the leaves that are marked already, their siblings: switches that have most of
 * their cables to the neighbours of one. Returns whether any leaf has a sibling, as in every fat
 * tree.
 */
bool leaves_add_siblings(const struct graph *graph, bool *is_leaf);
/* The same for those of pods that have no leaf marked, which are four hops from the nearest. */
void leaves_add_other_pods(const struct graph *graph, bool *is_leaf);

#endif
