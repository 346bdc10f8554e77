/* What the operator's GUID lists say about a graph's hosts. */
#ifndef ROUTING_ENGINES_TREE_HOSTS_H
#define ROUTING_ENGINES_TREE_HOSTS_H

#include "routing/engine.h"
#include "routing/graph/graph.h"

/*
 * For each target, the first place in list of its port's or its node's GUID, or NO_INDEX.
 * Allocated.
 */
uint32_t *hosts_find_listed(const struct graph *graph, const struct guid_list *list);

/*
 * For each target, whether it is a compute node: a host that is no I/O node, and is among the
 * compute nodes if those are listed. Lists that leave none are ignored. Allocated.
 */
bool *hosts_find_compute(const struct graph *graph, const struct routing_options *options);

#endif
