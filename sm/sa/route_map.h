/*
 * The cables of a topology, small enough to stay in the processor's cache. Following a route in the
 * topology itself takes three loads from memory for each hop, and most of a path query's time.
 */
#ifndef SM_SA_ROUTE_MAP_H
#define SM_SA_ROUTE_MAP_H

#include "fabric/tables.h"

enum { MTU_CODE_HIGHEST = 5 };
#define UNKNOWN_MBPS UINT32_MAX

struct bottleneck {
	uint8_t mtu;
	uint32_t mbps;
};

struct route_map;

/* Borrows tables. complete: they are known to deliver every LID from every switch. */
struct route_map *route_map_create(const struct tables *tables, bool complete);
struct route_map *route_map_ref(struct route_map *map);
/* NULL is allowed. */
void route_map_unref(struct route_map *map);

/* As topology_find_end_port(), but without its search, which would be much of a query's cost. */
uint32_t route_map_find_end_port(const struct route_map *map, uint64_t guid);

struct route_outcome {
	bool delivered;
	struct bottleneck least; /* on the way; the links of the two end ports may be left out */
};

/* From the first LID's port to the second LID, and back. Ports must have both. */
void route_map_follow(const struct route_map *map, const uint16_t lids[2],
		      struct route_outcome outcomes[2]);

#endif
