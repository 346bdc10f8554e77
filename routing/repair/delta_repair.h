/*
 * Repairs the entries that a change of topology has broken, adds missing ones, and reads few
 * others.
 */
#ifndef ROUTING_REPAIR_DELTA_REPAIR_H
#define ROUTING_REPAIR_DELTA_REPAIR_H

#include "routing/graph/patch.h"
#include "routing/repair/broken_routes.h"
#include "routing/repair/departed_rows.h"
#include "routing/repair/full_fabric.h"
#include "routing/turns/acyclic_turn_set.h"

struct delta_repair {
	const struct routing_input *input;
	const struct delta *delta;
	const struct broken_routes *broken;
	struct tables *tables;		   /* carried over to the new topology */
	struct patch *undo;		   /* records their blocks before each change */
	struct acyclic_turn_set *turn_set; /* has the turns of the carried tables; gains others */
	const struct departed_rows *departed;
	const uint16_t *depths;		  /* by switch, if the fabric is a tree */
	uint32_t *loads;		  /* of the routes that still arrive; gains the others */
	struct full_fabric **full_fabric; /* made, replaced or dropped as new hosts need it */
};

/* False if some route found no way, or when cancelled. */
bool delta_repair(const struct delta_repair *job);

#endif
