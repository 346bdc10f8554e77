/*
 * What the routes to one host cost, given those to all the others. The cost has two parts.
 *
 * Flows to different hosts meet where they come to share a link; going on together costs them no
 * more. The number of meetings foretells the bandwidth of a random permutation. The second part
 * grows with the square of any weighted load above a limit.
 */
#ifndef ROUTING_HEAL_TRAFFIC_COST_H
#define ROUTING_HEAL_TRAFFIC_COST_H

#include "routing/turns/column.h"

struct traffic_cost {
	const struct wiring *wiring;
	const float *link_costs; /* by slot */
	float limit, overload_price;
	/* Of the flows that are counted, by slot: all, those that start there, and by next port. */
	uint32_t *loads, *starting, *onward;
};

/* With no flows counted. */
struct traffic_cost traffic_cost_create(const struct wiring *wiring, const float *link_costs);
void traffic_cost_clear(struct traffic_cost *cost);

/* All of these need the column's flows. Those that price it take it to be uncounted. */
void traffic_cost_count(struct traffic_cost *cost, const struct column *column);
void traffic_cost_uncount(struct traffic_cost *cost, const struct column *column);
float traffic_cost_of_column(const struct traffic_cost *cost, const struct column *column);

/* The flows that one switch sends on, and the slots by which its neighbours bring it the LID. */
struct inflow {
	uint32_t at, flows, count;
	uint32_t slots[NODE_MAX_PORTS];
};

/* For each flow of a column that is at a switch: its meetings on that switch's cable. */
float traffic_cost_of_hop(const struct traffic_cost *cost, const struct column *column,
			  uint32_t at);
/*
 * By port, for those with a cable: the meetings on that cable that an inflow is spared, because it
 * has met those flows already or they come from its own hosts.
 */
void traffic_cost_find_spared(const struct traffic_cost *cost, const struct column *column,
			      const struct inflow *inflow, float *spared);
/*
 * Of sending an inflow, which the column's flows no longer include past its switch, out by a port.
 * What it is spared is left out. INFINITY if that leads back to the switch, or takes more than
 * most_hops.
 */
float traffic_cost_of_exit(const struct traffic_cost *cost, const struct column *column,
			   const struct inflow *inflow, unsigned int port, unsigned int most_hops);

#endif
