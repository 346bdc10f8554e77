/* The groups of switches that can reach each other, over all cables or only some. */
#ifndef ANALYSIS_COMPONENTS_H
#define ANALYSIS_COMPONENTS_H

#include "fabric/topology.h"

struct component_rules {
	/* Optional: whether the cable at a switch's port counts. Both of its ends must agree. */
	bool (*joins)(const void *context, uint32_t port);
	const void *context;
	/* Optional: all switches, in the order that picks each group's first. */
	const uint32_t *order;
};

/* For each switch, the index of the first switch of its group. Allocated. rules may be NULL. */
uint32_t *components_find(const struct topology *topology, const struct component_rules *rules);
/* For the first switch of each group, the hosts on all of its switches. Allocated. */
uint32_t *components_count_hosts(const struct topology *topology, const uint32_t *components);

#endif
