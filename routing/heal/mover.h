/*
 * Changes the routes to one host at a time, and refuses any change that makes the tables unsound.
 */
#ifndef ROUTING_HEAL_MOVER_H
#define ROUTING_HEAL_MOVER_H

#include "routing/heal/traffic_cost.h"
#include "routing/turns/acyclic_turn_set.h"
#include "routing/turns/tracer.h"

struct route_mover {
	const struct wiring *wiring;
	struct tables *tables;
	const bool *frozen; /* by switch; optional */
	struct traffic_cost cost;
	struct column *column; /* of the current LID */
	struct acyclic_turn_set *turn_set;
	struct tracer *tracer;
	uint8_t *saved_ports; /* by switch */
	uint64_t moves;	      /* entries changed so far */
};

/* All that is given is borrowed. */
struct route_mover *route_mover_create(const struct wiring *wiring, const float *link_costs,
				       struct tables *tables, const bool *frozen);
void route_mover_destroy(struct route_mover *mover);

/*
 * Call this before any move, and again to release the turns that moves no longer use. It reserves
 * the turns of a multicast tree if keeps_multicast, and those of a fat tree if depths are given.
 */
void route_mover_reset_turns(struct route_mover *mover, bool keeps_multicast,
			     const uint16_t *depths);

/* Between these two calls, a host's first LID is the current LID, and its flows are not counted. */
void route_mover_take(struct route_mover *mover, unsigned int lid);
void route_mover_put_back(struct route_mover *mover);

/* Lists the neighbours that send the current LID to a switch. */
void route_mover_find_inflow(const struct route_mover *mover, uint32_t at, struct inflow *inflow);
/*
 * Changes one entry of the current LID, unless that closes a credit loop. The port must not lead
 * back to the switch. The caller updates the column's flows.
 */
bool route_mover_set_exit(struct route_mover *mover, uint32_t at, uint8_t port);

enum copy_rule { COPY_IF_CHEAPER, COPY_USED_ENTRIES, COPY_ALL_ENTRIES };

/*
 * Gives the current host the routes that sound tables have to a LID of the same switch, unless they
 * close a credit loop. Entries that no host would use are copied only with COPY_ALL_ENTRIES.
 */
bool route_mover_copy(struct route_mover *mover, const struct tables *model, unsigned int model_lid,
		      enum copy_rule rule);

#endif
