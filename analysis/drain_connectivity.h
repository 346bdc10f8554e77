/*
 * Which hosts would be cut off if everything drained were unplugged. Drains are judged together: if
 * a leaf's last two uplinks are both drained, neither is safe, even though one carries no route.
 */
#ifndef ANALYSIS_DRAIN_CONNECTIVITY_H
#define ANALYSIS_DRAIN_CONNECTIVITY_H

#include "fabric/topology.h"
#include "protocol/event.h"

struct drain_connectivity;

/* Borrows topology. Release it with free(). */
struct drain_connectivity *drain_connectivity_create(const struct topology *topology,
						     const struct event_place *drains,
						     size_t count);
/*
 * How many hosts on other switches depend on the drained cable at port, or for port 0 its switch.
 */
uint32_t drain_connectivity_hosts_behind(const struct drain_connectivity *connectivity,
					 uint32_t port);

#endif
