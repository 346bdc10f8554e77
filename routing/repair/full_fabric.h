/*
 * The fabric as it will be once every free port that looks meant for a host has one, and its
 * routes. A host that takes its port's routes from here needs no others later, in whatever order
 * the rest boot.
 */
#ifndef ROUTING_REPAIR_FULL_FABRIC_H
#define ROUTING_REPAIR_FULL_FABRIC_H

#include "routing/engine.h"
#include "routing/graph/wiring.h"

struct full_fabric {
	/* With the real switch indices. NULL if few ports are free, or the LIDs do not suffice. */
	const struct topology *topology;
	const struct tables *tables; /* NULL until it is routed */
	uint16_t *lids;		     /* by slot: the first LID that stands for a host there, or 0 */
	uint32_t places;	     /* how many slots have one */
	uint8_t lmc;
	float peak; /* the highest weighted load */
};

/* Whether at most half of the switches that look meant for hosts have any yet. */
bool full_fabric_is_far_off(const struct wiring *wiring);

struct full_fabric *full_fabric_create(const struct wiring *wiring, uint8_t lmc);
/* NULL is allowed. */
void full_fabric_destroy(struct full_fabric *full);

/* Takes the reference over. */
void full_fabric_set_tables(struct full_fabric *full, const struct tables *tables);
/*
 * Routes it with ftree, which is quick enough for a repair. A fabric that is no tree gets no
 * tables.
 */
void full_fabric_route_as_tree(struct full_fabric *full, const struct routing_input *in);

/* The same routes for the end ports that are there. NULL if one has more LIDs than its stand-in. */
struct tables *full_fabric_restrict(const struct full_fabric *full, const struct wiring *wiring);

#endif
