/* The all-to-all load of an engine's own tables, counted quickly for the sake of balancing them. */
#ifndef ROUTING_ENGINES_TREE_LOADS_H
#define ROUTING_ENGINES_TREE_LOADS_H

#include "routing/graph/graph.h"

/*
 * For each link, the pairs of hosts whose route to a first LID takes it. No route may go round for
 * ever. Allocated.
 */
uint32_t *loads_count(const struct graph *graph, const struct tables *tables, int threads);

/* For each switch, the load times cost that its own hosts must put on one of its links. Allocated.
 */
float *loads_least_weighted_loads(const struct graph *graph);

/* The hosts' first LIDs, lowest first. Allocated. */
uint16_t *loads_list_lids(const struct graph *graph);

#endif
