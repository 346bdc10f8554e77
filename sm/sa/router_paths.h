/* Chooses the router for a path to another subnet, by the lines of prefix_routes_file. */
#ifndef SM_SA_ROUTER_PATHS_H
#define SM_SA_ROUTER_PATHS_H

#include "sm/sa/visibility.h"

/* The routers' ports of one topology, listed when they are first needed. Starts zeroed. */
struct router_list {
	const struct topology *topology;
	uint32_t *ports;
	size_t count, capacity;
};

void router_list_release(struct router_list *routers);

/* Whether a GID is that of a port in another subnet. */
bool gid_is_foreign(const struct view *view, const uint8_t *gid);

/*
 * The router's port for a packet from source to a foreign prefix, or NO_INDEX. The first line that
 * fits counts, unless its router is not Active or is not in the partition of pkey with source. A
 * pkey of 0 stands for any partition.
 */
uint32_t router_paths_choose(struct router_list *routers, const struct visibility *visibility,
			     uint32_t source, uint16_t pkey, uint64_t prefix);

#endif
