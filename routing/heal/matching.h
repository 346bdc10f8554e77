/*
 * Hosts on one switch can swap their routes without changing any load. So each can aim for the
 * fresh routes, among those of its switch's hosts, that are most like its own.
 */
#ifndef ROUTING_HEAL_MATCHING_H
#define ROUTING_HEAL_MATCHING_H

#include "routing/graph/wiring.h"

/* By the first LID of a host: the LID whose fresh routes it aims for. Allocated. */
uint16_t *matching_find(const struct wiring *wiring, const struct tables *tables,
			const struct tables *fresh);

#endif
