/*
 * The weighted load that routes put on the busiest link, and lower bounds for it. A link's weighted
 * load is the number of host pairs that cross it, times its cost. The bounds rest on one fact: the
 * hosts of a switch must reach all other hosts over that switch's own links.
 */
#ifndef ROUTING_GRAPH_LOAD_BOUNDS_H
#define ROUTING_GRAPH_LOAD_BOUNDS_H

#include "routing/graph/graph.h"

/* loads has the host pairs on each link. */
float load_peak(const struct graph *graph, const uint32_t *loads);

/* By switch, allocated: the weighted load that its hosts must put on one of its links. */
float *load_bounds_by_switch(const struct graph *graph);
/* The highest of those. No tables have a lower peak. */
float load_bound(const struct graph *graph);
/* A bound for a connected fabric that only a perfectly even spread of the routes reaches. */
float load_bound_if_even(const struct graph *graph);

#endif
