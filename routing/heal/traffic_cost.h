/*
 * The cost of the routes to one host, given the routes to all the others. It has two parts.
 *
 * A *meeting* is a place where two flows to different hosts begin to share a link; further links
 * that they share do not count. The number of meetings predicts the bandwidth of a random
 * permutation. The second part grows with the square of any weighted load above a limit.
 */
#ifndef ROUTING_HEAL_TRAFFIC_COST_H
#define ROUTING_HEAL_TRAFFIC_COST_H

#include "routing/turns/column.h"

struct traffic_cost {
	const struct wiring *wiring;
	const float *link_costs; /* by slot */
	float limit, overload_price;
	/* Flows by slot: all of them, those that start there, and those for each next port. */
	uint32_t *loads, *starting, *onward;
};

/* With no flows counted. */
struct traffic_cost traffic_cost_create(const struct wiring *wiring, const float *link_costs);
void traffic_cost_clear(struct traffic_cost *cost);

/* These need the column's flows. To get a column's cost, uncount it first. */
void traffic_cost_count(struct traffic_cost *cost, const struct column *column);
void traffic_cost_uncount(struct traffic_cost *cost, const struct column *column);
float traffic_cost_of_column(const struct traffic_cost *cost, const struct column *column);

/* The flows that one switch sends on, and the slots by which its neighbours bring it the LID. */
struct inflow {
	uint32_t at, flows, count;
	uint32_t slots[NODE_MAX_PORTS];
};

/* The meetings of one flow of a column on the cable by which it leaves a switch. */
float traffic_cost_of_hop(const struct traffic_cost *cost, const struct column *column,
			  uint32_t at);
/*
 * For each port with a cable: the meetings there that do not count for an inflow, because it has
 * met those flows already or they come from the switch's own hosts.
 */
void traffic_cost_find_spared(const struct traffic_cost *cost, const struct column *column,
			      const struct inflow *inflow, float *spared);
/*
 * The cost of sending an inflow out by a port, before the spared meetings are subtracted. The
 * column's flows must no longer include the inflow past its switch. INFINITY if the route leads
 * back to the switch, or takes more than most_hops.
 */
float traffic_cost_of_exit(const struct traffic_cost *cost, const struct column *column,
			   const struct inflow *inflow, unsigned int port, unsigned int most_hops);

#endif
