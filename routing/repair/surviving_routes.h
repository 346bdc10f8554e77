/* What is left of the previous tables on today's cables, for a repair to start from. */
#ifndef ROUTING_REPAIR_SURVIVING_ROUTES_H
#define ROUTING_REPAIR_SURVIVING_ROUTES_H

#include "routing/engine.h"
#include "routing/graph/wiring.h"

struct surviving_routes {
	struct wiring *wiring;
	/*
	 * The last hop to each LID is right, and no entry for an unreachable LID names a dead port.
	 */
	struct tables *tables;
	bool *is_new;	/* by switch: it had no routes to other switches */
	uint16_t *lids; /* those that some switch delivers, the hosts' first */
	uint32_t lid_count;
};

struct surviving_routes surviving_routes_create(const struct routing_input *in);
void surviving_routes_clear(struct surviving_routes *surviving);

/* Clears every entry whose route does not arrive. */
void surviving_routes_keep_sound(struct surviving_routes *surviving);
/* Another LID of the same switch whose routes all arrive, or 0. */
unsigned int surviving_routes_sibling(const struct surviving_routes *surviving, unsigned int lid);

#endif
