/* Trees of shortest paths, balanced where there is a choice. They may hold credit loops. */
#ifndef ROUTING_ENGINES_GENERAL_SHORTEST_H
#define ROUTING_ENGINES_GENERAL_SHORTEST_H

#include "routing/engines/general/tree_set.h"

/*
 * Builds the trees that lead to hosts. is_long is optional, by link: a link that it marks counts as
 * more hops than any sensible detour has. Fails only with -ECANCELED.
 */
int shortest_route_hosts(struct tree_set *tree_set, const bool *is_long);
/* Builds the trees that lead to no host, and so carry only management traffic. */
void shortest_route_management(struct tree_set *tree_set, const bool *is_long);
/*
 * Builds the management trees by the up/down rule instead. Shortest paths between the upper
 * switches of a fat tree form credit loops that its hosts' paths do not have.
 */
void shortest_detour_management(struct tree_set *tree_set);

/* Builds every tree from each switch's first shortest link: bad balance, but few turns. */
void shortest_route_plainly(struct tree_set *tree_set);

/*
 * Checks a sample of the sinks. True if the paths that have no equally short alternative close a
 * credit loop, so that no choice of shortest paths is safe on one VL. False proves nothing.
 */
bool shortest_must_loop(struct tree_set *tree_set);

#endif
