/*
 * What would be left if everything drained were unplugged. Each drain is judged against all of
 * them: of two last uplinks, one carries no route, and yet both must not be called safe.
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
/* The hosts of other switches that need a drained cable or, with port 0, switch. */
uint32_t drain_connectivity_hosts_behind(const struct drain_connectivity *connectivity,
					 uint32_t port);

#endif
