#include "routing/heal/single_moves.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/quality/balance.h"

/* The most hops that a route may gain by leaving an overloaded link. */
enum { LONGEST_DETOUR = 2 };

struct search {
	struct route_mover *mover;
	struct column *column;
	const struct move_rules *rules;
	uint8_t *shortened; /* by switch: it has been tried */
	/* By switch: cached facts about the rest of the route, valid until the next move. */
	struct remainder {
		float meetings;
		uint64_t as_of; /* the mover's moves + 1 when it was cached */
		bool has_underused_link;
		uint64_t underused_as_of;
	} * remainders;
	uint64_t work;
};

struct way {
	unsigned int hops;
	bool is_overloaded, is_above_fresh, is_round_trip;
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
		at = column->wiring->neighbours[slot];
		port = column->ports[at];
		way.is_round_trip = at == start;
	}
	return way;
}

/* Adds flows to the switches after this one. Pass a negated count to subtract. */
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
static inline void shorten_unused(struct search *search, uint32_t at)
{
	struct column *column = search->column;
	const struct wiring *wiring = column->wiring;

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
		if (route_mover_set_exit(search->mover, at, wiring_port_of(wiring, slot)))
			column->hops[at] = hops;
	}
	search->work += wiring->width / 4;
}

/* Whether the move would make the current LID share a port with more of its host's other LIDs. */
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

static float meetings_from(struct search *search, uint32_t at)
{
	struct remainder *remainder = &search->remainders[at];

	if (at != search->column->target && remainder->as_of != search->mover->moves + 1) {
		remainder->meetings =
			traffic_cost_of_hop(&search->mover->cost, search->column, at) +
			meetings_from(search, column_next(search->column, at));
		remainder->as_of = search->mover->moves + 1;
	}
	return remainder->meetings;
}

/* Whether the route that starts with a slot, and arrives, has a link that should carry more. */
static bool fills_link(struct search *search, uint32_t slot, uint32_t own_flows)
{
	const struct column *column = search->column;
	uint32_t next = column->wiring->neighbours[slot];
	uint32_t load = search->mover->cost.loads[slot] + own_flows;
	struct remainder *remainder = &search->remainders[next];

	/*
	 * The load is scaled down, so that a link is filled to nearer its fresh load than the
	 * threshold that counts as underused.
	 */
	if (balance_is_underused(load * 5 / 9, search->rules->fresh_loads[slot]))
		return true;
	if (next != column->target && remainder->underused_as_of != search->mover->moves + 1) {
		remainder->has_underused_link =
			fills_link(search, column_slot(column, next), column->flows[next]);
		remainder->underused_as_of = search->mover->moves + 1;
	}
	return remainder->has_underused_link;
}

/* Lists the slots of a switch that its flows might move to. */
static uint32_t list_exits(struct search *search, uint32_t at, bool must_fill, uint32_t *slots)
{
	const struct column *column = search->column;
	uint32_t count = 0;

	WIRING_FOR_EACH_CABLE(slot, column->wiring, at)
		shorten_unused(search, column->wiring->neighbours[slot]);
	WIRING_FOR_EACH_CABLE(slot, column->wiring, at)
		if (slot != column_slot(column, at) &&
		    column_arrives(column, column->wiring->neighbours[slot]) &&
		    (!must_fill || fills_link(search, slot, 0)))
			slots[count++] = slot;
	search->work += column->wiring->switches[at].cables;
	return count;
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
	float spared[NODE_MAX_PORTS + 1];
	struct inflow inflow;

	if (!rules->any && !relieves && !(rules->fill_underused && old.is_above_fresh))
		return;

	uint32_t exits[NODE_MAX_PORTS];
	uint32_t count = list_exits(search, at, !rules->any && !relieves, exits);

	if (!count)
		return;
	route_mover_find_inflow(search->mover, at, &inflow);
	add_flows_past(column, at, -inflow.flows);
	traffic_cost_find_spared(cost, column, &inflow, spared);

	float least = traffic_cost_of_exit(cost, column, &inflow, column->ports[at], old.hops) -
		      spared[column->ports[at]] -
		      rules->least_gain * (float)inflow.flows * cost->link_costs[old_slot] *
			      (float)MAX(cost->loads[old_slot], 1);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t slot = exits[i];
		uint8_t port = (uint8_t)(slot - wiring_slot(wiring, at, 0));

		/* A quick test first: most paths cost too much even without their first cable. */
		if ((float)inflow.flows * meetings_from(search, wiring->neighbours[slot]) -
			    spared[port] >=
		    least)
			continue;

		float price = traffic_cost_of_exit(cost, column, &inflow, port,
						   old.hops + (relieves ? LONGEST_DETOUR : 0)) -
			      spared[port];

		search->work += old.hops;
		if (price < least && !crowds_other_lids(search, at, port) &&
		    route_mover_set_exit(search->mover, at, port))
			least = price;
	}
	add_flows_past(column, at, inflow.flows);
}

uint64_t single_moves_improve(struct route_mover *mover, const struct move_rules *rules)
{
	struct column *column = mover->column;
	uint32_t switch_count = mover->wiring->switch_count;
	struct search search = { mover,
				 column,
				 rules,
				 xcalloc(switch_count, 1),
				 xcalloc(switch_count, sizeof(struct remainder)),
				 4 * switch_count };

	/* Nearest first, where one move does the most. */
	for (uint32_t i = 1; i < column->count; i++)
		if (column->flows[column->order[i]])
			improve_exit(&search, column->order[i]);
	free(search.shortened);
	free(search.remainders);
	return search.work;
}
