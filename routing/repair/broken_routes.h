/* Finds the routes that a change of topology breaks, by walking back from the lost cables. */
#ifndef ROUTING_REPAIR_BROKEN_ROUTES_H
#define ROUTING_REPAIR_BROKEN_ROUTES_H

#include "routing/repair/delta.h"
#include "routing/turns/counted_turns.h"

/* For each LID that remains: the remaining switches whose route to it no longer arrives. */
struct broken_routes {
	uint32_t *switches; /* new indices, LID by LID */
	uint32_t *starts;   /* by LID, and one more: where its switches begin */
};

/*
 * The tables must be sound for the old wiring. loads, by old slot, counts their routes to every LID
 * of a host; afterwards it counts only the routes that still arrive, from the hosts that are
 * present now. turns are those of the tables, or empty.
 */
struct broken_routes broken_routes_find(const struct delta *delta, const struct tables *tables,
					const struct counted_turns *turns, uint32_t *loads);
void broken_routes_clear(struct broken_routes *broken);

#endif
