/*
 * The loads of the links, by which a repair chooses among paths. A link's weighted load is its
 * number of routes times its cost, which is higher for a slower link.
 */
#ifndef ROUTING_REPAIR_WEIGHTED_LOAD_H
#define ROUTING_REPAIR_WEIGHTED_LOAD_H

#include "routing/turns/column.h"

struct weighted_load {
	uint32_t *loads; /* by slot: routes from hosts to hosts, without the current LID */
	float *costs;	 /* by slot; NULL, and no ceiling, until weighted_load_find_costs() */
	uint32_t *added; /* by switch: the routes to the current LID that were just made */
	bool is_new;	 /* that LID had no routes */
	float ceiling;	 /* the highest load before the repair, or the bound if that is higher */
};

struct way_load {
	float excess;	/* over the ceiling, at the worst link */
	float crowding; /* grows with each link's share of other traffic */
};

/* Takes the loads over. */
struct weighted_load *weighted_load_create(const struct wiring *wiring, uint32_t *loads);
/* Computes the costs and the ceiling, once. Needed only before a path is chosen. */
void weighted_load_find_costs(struct weighted_load *weighted_load, const struct wiring *wiring);
/* NULL is allowed. */
void weighted_load_destroy(struct weighted_load *weighted_load);

/* Takes a column's routes out of the loads, before it changes, and puts them back after. */
void weighted_load_lift(struct weighted_load *weighted_load, struct column *column);
void weighted_load_settle(struct weighted_load *weighted_load, struct column *column);

/*
 * The load that further routes would meet if they left a switch by a port. That port must lead to a
 * switch whose route arrives, and the column's flows must be counted.
 */
struct way_load weighted_load_of_way(const struct weighted_load *weighted_load,
				     const struct column *column, uint32_t at, unsigned int port,
				     uint32_t routes);
void weighted_load_add_way(struct weighted_load *weighted_load, const struct column *column,
			   uint32_t at, uint32_t routes);

#endif
