/* Trees of shortest paths, balanced where there is a choice. They may hold credit loops. */
#ifndef ROUTING_ENGINES_GENERAL_SHORTEST_H
#define ROUTING_ENGINES_GENERAL_SHORTEST_H

#include "routing/engines/general/tree_set.h"

/*
 * Builds the trees that lead to hosts. A link that is_long marks, if given, counts as more hops
 * than any sensible detour has. Fails only with -ECANCELED.
 */
int shortest_route_hosts(struct tree_set *tree_set, const bool *is_long);
/* Builds the others. */
void shortest_route_management(struct tree_set *tree_set, const bool *is_long);
/*
 * Builds them by up/down rules instead. Shortest paths between the upper switches of a fat-tree
 * form credit loops that its hosts' paths do not have.
 */
void shortest_detour_management(struct tree_set *tree_set);

/* Builds every tree from each switch's first way. That balances badly, but takes few turns. */
void shortest_route_plainly(struct tree_set *tree_set);

/*
 * A quick look at a few sinks. True if the paths that have no shortest alternative close a credit
 * loop, so that no choice of shortest paths is safe on one VL. False proves nothing.
 */
bool shortest_must_loop(struct tree_set *tree_set);

#endif
