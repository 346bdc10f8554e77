/*
 * Routes to one destination, given as the switch that each switch forwards to. Sorting them puts
 * every switch before its next hop, so that one pass can carry something along all routes at once,
 * and it counts the hosts that send through each switch on the way.
 */
#ifndef FABRIC_NEXT_HOPS_H
#define FABRIC_NEXT_HOPS_H

#include <stdbool.h>
#include <stdint.h>

struct next_hops {
	uint32_t switch_count;
	uint16_t *next; /* by switch, for the caller to fill; switch_count where a route ends */

	/* Results. The switches on a forwarding loop are reached, but not in the order. */
	uint16_t *order;
	uint32_t count, reached_count;
	uint32_t end_count; /* reached switches at which a route ends */

	uint16_t *reached; /* the sources, and then the others */
	uint32_t source_count;
	uint32_t *counters, *first_counters;
};

void next_hops_init(struct next_hops *hops, uint32_t switch_count);
void next_hops_clear(struct next_hops *hops);

/* Routes start at these switches only. Each is added once, and may have no hosts. */
void next_hops_add_source(struct next_hops *hops, uint32_t at, uint32_t hosts);

void next_hops_sort(struct next_hops *hops);

/* After sorting: the hosts that send through a switch, its own included. */
static inline uint32_t next_hops_senders(const struct next_hops *hops, uint32_t at)
{
	return hops->counters[at] >> 16;
}

#endif
