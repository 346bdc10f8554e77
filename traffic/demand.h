/*
 * Computes the long-run demand on each link from the patterns and routes. Buffers hide a small
 * excess for longer than most runs last, so the measured load alone would miss it.
 */
#ifndef TRAFFIC_DEMAND_H
#define TRAFFIC_DEMAND_H

#include "traffic/network.h"

/*
 * Finds the link that is asked for the greatest share of its rate. That leaves out multicast,
 * acknowledgements, and patterns that have no load.
 */
struct bottleneck demand_find_bottleneck(const struct traffic *traffic);

#endif
