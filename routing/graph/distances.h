/* The fewest hops between every two switches. */
#ifndef ROUTING_GRAPH_DISTANCES_H
#define ROUTING_GRAPH_DISTANCES_H

#include "routing/graph/graph.h"

/* Also for a switch over 254 hops away, four times as far as a directed route goes. */
enum { UNREACHABLE = 255 };

struct distances {
	uint8_t *hops;
	uint32_t stride;
};

struct distances *distances_create(const struct graph *graph);
/* NULL is allowed. */
void distances_destroy(struct distances *distances);

/* From one switch to each switch, and so also from each to that one. */
static inline const uint8_t *distances_row(const struct distances *distances, uint32_t switch_index)
{
	return distances->hops + (size_t)switch_index * distances->stride;
}

/* For each switch, the sum of hops times weight over the switches that it reaches. Allocated. */
uint32_t *distances_weighted_sums(const struct graph *graph, const uint8_t *weights, int threads);

#endif
