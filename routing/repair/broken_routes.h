/* Finds the routes that a change of topology breaks, by walking back from the lost cables. */
#ifndef ROUTING_REPAIR_BROKEN_ROUTES_H
#define ROUTING_REPAIR_BROKEN_ROUTES_H

#include "routing/repair/delta.h"
#include "routing/turns/counted_turns.h"

/* For the LIDs that stay: the switches that stay, and whose route no longer arrives. */
struct broken_routes {
	uint32_t *switches; /* new indices, LID by LID */
	uint32_t *starts;   /* by LID, and one more: where its switches begin */
};

/*
 * The tables are sound for the wiring before, and loads, by its slots, counts their routes to every
 * LID of a host. It is left with those that still arrive, from the hosts that there are now.
 * turns are those of the tables, or empty.
 */
struct broken_routes broken_routes_find(const struct delta *delta, const struct tables *tables,
					const struct counted_turns *turns, uint32_t *loads);
void broken_routes_clear(struct broken_routes *broken);

#endif
