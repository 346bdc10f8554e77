/* Changes the routes to hosts in sound tables, only ever so that they stay sound. */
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
	struct column *column; /* of the LID in hand */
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
 * Comes before any move, and again to free the turns that moves have given up. With
 * keeps_multicast it reserves those of a multicast tree, and with depths those of a fat tree.
 */
void route_mover_reset_turns(struct route_mover *mover, bool keeps_multicast,
			     const uint16_t *depths);

/* Between these two, the first LID of a host is in hand, and its flows are not counted. */
void route_mover_take(struct route_mover *mover, unsigned int lid);
void route_mover_put_back(struct route_mover *mover);

/* Lists the neighbours that send the LID in hand to a switch. */
void route_mover_find_inflow(const struct route_mover *mover, uint32_t at, struct inflow *inflow);
/*
 * Changes one entry of the LID in hand, to a port that does not lead back, unless that closes a
 * credit loop. The caller keeps the column's flows right.
 */
bool route_mover_set_exit(struct route_mover *mover, uint32_t at, uint8_t port);

enum copy_rule { COPY_IF_CHEAPER, COPY_USED_ENTRIES, COPY_ALL_ENTRIES };

/*
 * Gives the host in hand the routes that sound tables have to another LID of the same switch, where
 * they close no credit loop. But for the last rule, entries that no host would use stay.
 */
bool route_mover_copy(struct route_mover *mover, const struct tables *model, unsigned int model_lid,
		      enum copy_rule rule);

#endif
