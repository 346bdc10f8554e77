/* Counts quickly how many host pairs use each link, so that an engine can balance its tables. */
#ifndef ROUTING_ENGINES_TREE_LOADS_H
#define ROUTING_ENGINES_TREE_LOADS_H

#include "routing/graph/graph.h"

/*
 * By link, allocated: the pairs of hosts whose route to a first LID takes it. The tables must have
 * no forwarding loop.
 */
uint32_t *loads_count(const struct graph *graph, const struct tables *tables, int threads);

/* The highest weighted load on a link, as load_peak() gives it. */
float loads_peak(const struct graph *graph, const struct tables *tables, int threads);

/* The hosts' first LIDs, lowest first. Allocated. */
uint16_t *loads_list_lids(const struct graph *graph);

#endif
