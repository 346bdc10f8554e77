/*
 * The fabric as Slurm's topology/tree wants it: each host under one leaf, and each switch under
 * one parent. Real switches that serve the same hosts, or the same leaves, therefore become one.
 */
#ifndef ANALYSIS_SLURM_TREE_H
#define ANALYSIS_SLURM_TREE_H

#include "base/json.h"
#include "routing/engine.h"

/*
 * An array of objects, children first. Each has a name, and either the names of its switches, or
 * those of its nodes and, as "at", the real switch with most of them. Only selected adapters count.
 * unnamed gets the number of host ports that were left out for want of a host name.
 */
json_t *slurm_tree(const struct topology *topology, const struct routing_options *options,
		   const bool *selected, uint32_t *unnamed);

#endif
