/*
 * Chooses the fresh routes that each host aims for. Hosts on one switch can swap their routes
 * without changing any load, so each takes those that are most like its own, and few entries move.
 */
#ifndef ROUTING_HEAL_MATCHING_H
#define ROUTING_HEAL_MATCHING_H

#include "routing/graph/wiring.h"

/* By the first LID of a host: the LID whose fresh routes it aims for. Allocated. */
uint16_t *matching_find(const struct wiring *wiring, const struct tables *tables,
			const struct tables *fresh);

#endif
