/*
 * The turns that unicast routes may take during some time, together with the wiring that gives them
 * their meaning, so that they can outlive the computation that found them. They are immutable once
 * shared. Only one thread at a time may take or drop references.
 */
#ifndef ROUTING_TURNS_ROUTE_TURNS_H
#define ROUTING_TURNS_ROUTE_TURNS_H

#include "routing/turns/turns.h"

struct route_turns {
	struct wiring *wiring;
	struct turns *turns;
	const struct tables *lanes; /* only its VL plan, or the lack of one, means anything */
	unsigned int references;
};

/* Starts without turns. They have the lanes of the tables' VL plan. */
struct route_turns *route_turns_create(const struct topology *topology,
				       const struct tables *tables);
struct route_turns *route_turns_ref(struct route_turns *routes);
/* NULL is allowed. */
void route_turns_unref(struct route_turns *routes);

#endif
