#include "routing/heal/single_moves.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/quality/balance.h"

/* In hops, for a route that leaves an overloaded link. */
enum { LONGEST_DETOUR = 2 };

struct search {
	struct route_mover *mover;
	struct column *column;
	const struct move_rules *rules;
	uint8_t *shortened; /* by switch: it has been tried */
	uint64_t work;
};

struct way {
	unsigned int hops;
	bool is_overloaded, is_above_fresh, has_underused_link, is_round_trip;
};

/* The route that leaves a switch by a port. */
static struct way look_along(const struct search *search, uint32_t start, unsigned int port)
{
	const struct traffic_cost *cost = &search->mover->cost;
	const struct column *column = search->column;
	struct way way = { 0 };

	for (uint32_t at = start; at != column->target && !way.is_round_trip; way.hops++) {
		uint32_t slot = wiring_slot(column->wiring, at, port);
		uint32_t load =
			cost->loads[slot] + (port == column->ports[at] ? column->flows[at] : 0);

		way.is_overloaded |= (float)load * cost->link_costs[slot] > cost->limit;
		way.is_above_fresh |= load > search->rules->fresh_loads[slot];
		/* Once begun, filling goes on to nearer the fresh load. */
		way.has_underused_link |=
			balance_is_underused(load * 5 / 9, search->rules->fresh_loads[slot]);
		at = column->wiring->neighbours[slot];
		port = column->ports[at];
		way.is_round_trip = at == start;
	}
	return way;
}

/* flows wraps round to take some away. */
static void add_flows_past(struct column *column, uint32_t at, uint32_t flows)
{
	while (at != column->target) {
		at = column_next(column, at);
		column->flows[at] += flows;
	}
}

/*
 * A switch that no host sends through may still have the detour that a repair gave it. Then no flow
 * would ever move to it, so it gets a shorter way first.
 */
static void shorten_unused(struct search *search, uint32_t at)
{
	struct column *column = search->column;
	const struct wiring *wiring = column->wiring;
	struct inflow inflow;

	if (column->flows[at] || at == column->target || search->shortened[at])
		return;
	search->shortened[at] = true;
	shorten_unused(search, column_next(column, at));
	column->hops[at] = column->hops[column_next(column, at)] + 1;
	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint16_t hops = column->hops[wiring->neighbours[slot]] + 1;

		if (hops >= column->hops[at] ||
		    look_along(search, at, wiring_port_of(wiring, slot)).is_round_trip)
			continue;
		route_mover_find_inflow(search->mover, at, &inflow);
		if (route_mover_set_exit(search->mover, &inflow, wiring_port_of(wiring, slot)))
			column->hops[at] = hops;
	}
	search->work += wiring->width / 4;
}

/* Whether the LID in hand would share a port with more of its host's other LIDs than it does. */
static bool crowds_other_lids(const struct search *search, uint32_t at, uint8_t port)
{
	const struct topology *topology = search->column->wiring->topology;
	unsigned int lid = search->column->lid;
	const uint8_t *entries = tables_row(search->mover->tables, at) + lid;
	int more = 0;

	for (unsigned int i = 1; i < 1U << topology->ports[topology->lid_ports[lid]].lmc; i++)
		more += (entries[i] == port) - (entries[i] == entries[0]);
	return more > 0;
}

static void improve_exit(struct search *search, uint32_t at)
{
	const struct move_rules *rules = search->rules;
	const struct traffic_cost *cost = &search->mover->cost;
	struct column *column = search->column;
	const struct wiring *wiring = column->wiring;
	struct way old = look_along(search, at, column->ports[at]);
	bool relieves = rules->relieve_overload && old.is_overloaded;
	uint32_t old_slot = column_slot(column, at);
	struct inflow inflow;

	if (!rules->any && !relieves && !(rules->fill_underused && old.is_above_fresh))
		return;
	WIRING_FOR_EACH_CABLE(slot, wiring, at)
		shorten_unused(search, wiring->neighbours[slot]);
	route_mover_find_inflow(search->mover, at, &inflow);
	add_flows_past(column, at, -inflow.flows);

	float least = traffic_cost_of_exit(cost, column, &inflow, column->ports[at], old.hops) -
		      rules->least_gain * (float)inflow.flows * cost->link_costs[old_slot] *
			      (float)MAX(cost->loads[old_slot], 1);

	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint8_t port = (uint8_t)(slot - wiring_slot(wiring, at, 0));
		float price = traffic_cost_of_exit(cost, column, &inflow, port,
						   old.hops + (relieves ? LONGEST_DETOUR : 0));

		search->work += old.hops;
		if (price < least && slot != old_slot && !crowds_other_lids(search, at, port) &&
		    (rules->any || relieves || look_along(search, at, port).has_underused_link) &&
		    route_mover_set_exit(search->mover, &inflow, port))
			least = price;
	}
	add_flows_past(column, at, inflow.flows);
}

uint64_t single_moves_improve(struct route_mover *mover, const struct move_rules *rules)
{
	struct column *column = mover->column;
	uint32_t switch_count = mover->wiring->switch_count;
	struct search search = { mover, column, rules, xcalloc(switch_count, 1), 4 * switch_count };

	/* Nearest first, where one move does the most. */
	for (uint32_t i = 1; i < column->count; i++)
		if (column->flows[column->order[i]])
			improve_exit(&search, column->order[i]);
	free(search.shortened);
	return search.work;
}
