/* The routes to one LID: a column of the tables, followed from switch to switch. */
#ifndef ROUTING_TURNS_COLUMN_H
#define ROUTING_TURNS_COLUMN_H

#include "routing/turns/turns.h"

/* What hops holds for a route that does not arrive. */
enum { HOPS_DEAD = 0xfffd, HOPS_LOOPING, HOPS_UNSEEN };

enum sources { FROM_HOSTS, FROM_ALL };
/* Which LIDs to count of a host that has several. */
enum counted_lids { FIRST_LID, EVERY_LID };

struct column {
	const struct wiring *wiring;
	unsigned int lid;
	uint32_t target; /* the switch that delivers it */
	uint32_t *order; /* the switches whose routes arrive, each after its next hop */
	uint32_t count;
	/* By switch. */
	uint16_t *hops;
	uint8_t *ports;	 /* unless HOPS_UNSEEN */
	uint32_t *flows; /* the hosts that send through it, once counted */
	uint32_t *trail;
};

struct column *column_create(const struct wiring *wiring);
void column_destroy(struct column *column);

/* For a LID that some switch delivers. FROM_HOSTS leaves those that no host reaches unseen. */
void column_follow(struct column *column, const struct tables *tables, unsigned int lid,
		   enum sources sources);
/* Starts with only the target seen, for column_follow_from() to add to. */
void column_start(struct column *column, const struct tables *tables, unsigned int lid);
void column_follow_from(struct column *column, const struct tables *tables, uint32_t at);
/* Sets flows for the routes that arrive. They are 0 unless the LID is a host's. */
void column_count_flows(struct column *column);

static inline bool column_arrives(const struct column *column, uint32_t at)
{
	return column->hops[at] < HOPS_DEAD;
}

static inline uint32_t column_slot(const struct column *column, uint32_t at)
{
	return wiring_slot(column->wiring, at, column->ports[at]);
}

static inline uint32_t column_next(const struct column *column, uint32_t at)
{
	return wiring_next(column->wiring, at, column->ports[at]);
}

/* The turn that the route from a switch takes next, on one VL. It must have two hops or more. */
static inline struct turn column_turn(const struct column *column, uint32_t at)
{
	return (struct turn){ column_slot(column, at),
			      column_slot(column, column_next(column, at)) };
}

/* Adds routes to the load of each slot along a route that arrives. Negate routes to subtract. */
static inline void route_add_load(const struct wiring *wiring, const struct tables *tables,
				  uint32_t at, unsigned int lid, uint32_t routes, uint32_t *loads)
{
	for (uint32_t next;; at = next) {
		uint32_t slot = wiring_slot(wiring, at, tables_row(tables, at)[lid]);

		next = wiring->neighbours[slot];
		if (next == NO_INDEX)
			return;
		loads[slot] += routes;
	}
}

struct table_column;

/* Adds the routes from hosts to one LID, as far as they arrive, to the loads by slot. */
void column_add_loads(const struct wiring *wiring, const struct table_column *column,
		      uint32_t *loads);

/* For every slot, how many routes between hosts leave by it. The caller frees the result. */
uint32_t *columns_count_loads(const struct wiring *wiring, const struct tables *tables,
			      enum counted_lids counted);

#endif
