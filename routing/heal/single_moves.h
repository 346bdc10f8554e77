/* Lowers the cost of the routes to one host, an entry at a time. */
#ifndef ROUTING_HEAL_SINGLE_MOVES_H
#define ROUTING_HEAL_SINGLE_MOVES_H

#include "routing/heal/mover.h"

struct move_rules {
	/* A move must save this share of the meetings on the first link of its route. */
	float least_gain;
	/*
	 * Which moves to look for: any, those that relieve an overloaded link, or those that fill
	 * an underused one.
	 */
	bool any, relieve_overload, fill_underused;
	const uint32_t *fresh_loads; /* by slot */
};

/*
 * Improves the mover's current LID. Returns how many links it looked at, as a measure of its work.
 */
uint64_t single_moves_improve(struct route_mover *mover, const struct move_rules *rules);

#endif
