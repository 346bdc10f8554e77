#include "routing/heal/traffic_cost.h"

#include <math.h>

#include "base/alloc.h"

struct traffic_cost traffic_cost_create(const struct wiring *wiring, const float *link_costs)
{
	return (struct traffic_cost){
		.wiring = wiring,
		.link_costs = link_costs,
		.loads = xcalloc(wiring->slot_count, sizeof(uint32_t)),
		.starting = xcalloc(wiring->slot_count, sizeof(uint32_t)),
		.onward = xcalloc((size_t)wiring->slot_count * wiring->width, sizeof(uint32_t)),
	};
}

void traffic_cost_clear(struct traffic_cost *cost)
{
	free(cost->loads);
	free(cost->starting);
	free(cost->onward);
}

static uint32_t *onward(const struct traffic_cost *cost, uint32_t slot, unsigned int then)
{
	return &cost->onward[(size_t)slot * cost->wiring->width + then];
}

/* sign is 1 to add the column's flows, or UINT32_MAX to subtract them. */
static void add_column(struct traffic_cost *cost, const struct column *column, uint32_t sign)
{
	for (uint32_t i = 1; i < column->count; i++) {
		uint32_t at = column->order[i], flows = sign * column->flows[at];

		if (!flows)
			continue;
		uint32_t slot = column_slot(column, at), next = cost->wiring->neighbours[slot];

		cost->loads[slot] += flows;
		cost->starting[slot] += sign * cost->wiring->switches[at].hosts;
		if (next != column->target)
			*onward(cost, slot, column->ports[next]) += flows;
	}
}

void traffic_cost_count(struct traffic_cost *cost, const struct column *column)
{
	add_column(cost, column, 1);
}

void traffic_cost_uncount(struct traffic_cost *cost, const struct column *column)
{
	add_column(cost, column, UINT32_MAX);
}

static float overload(const struct traffic_cost *cost, uint32_t slot, uint32_t own)
{
	float excess = (float)(cost->loads[slot] + own) * cost->link_costs[slot] - cost->limit;

	return excess > 0 ? excess * excess * cost->overload_price : 0;
}

/*
 * The flows that take both a slot and a port of the next switch. A flow that does the same has met
 * them already, so they must not count twice.
 */
static float met_before(const struct traffic_cost *cost, uint32_t slot, unsigned int then)
{
	uint32_t next_slot = wiring_slot(cost->wiring, cost->wiring->neighbours[slot], then);

	return (float)*onward(cost, slot, then) *
	       MIN(cost->link_costs[slot], cost->link_costs[next_slot]);
}

/* The meetings of one flow on a slot, less those that would be counted again on its next cable. */
static float meetings(const struct traffic_cost *cost, const struct column *column, uint32_t slot)
{
	uint32_t next = cost->wiring->neighbours[slot];

	return (float)cost->loads[slot] * cost->link_costs[slot] -
	       (next == column->target ? 0 : met_before(cost, slot, column->ports[next]));
}

/* A host sends to one other at a time, so its own flows do not meet. */
static float own_meetings(const struct traffic_cost *cost, uint32_t slot)
{
	return (float)cost->starting[slot] * cost->link_costs[slot];
}

float traffic_cost_of_column(const struct traffic_cost *cost, const struct column *column)
{
	double total = 0;

	for (uint32_t i = 1; i < column->count; i++) {
		uint32_t at = column->order[i], slot = column_slot(column, at);

		if (column->flows[at])
			total += (float)column->flows[at] * meetings(cost, column, slot) -
				 own_meetings(cost, slot) +
				 overload(cost, slot, column->flows[at]) - overload(cost, slot, 0);
	}
	return (float)total;
}

float traffic_cost_of_hop(const struct traffic_cost *cost, const struct column *column, uint32_t at)
{
	return meetings(cost, column, column_slot(column, at));
}

void traffic_cost_find_spared(const struct traffic_cost *cost, const struct column *column,
			      const struct inflow *inflow, float *spared)
{
	const struct wiring *wiring = cost->wiring;
	uint32_t first = wiring_slot(wiring, inflow->at, 0), width = wiring->width;
	const float *exit_costs = cost->link_costs + first;

	for (uint32_t port = 0; port < width; port++)
		spared[port] = own_meetings(cost, first + port);
	for (uint32_t i = 0; i < inflow->count; i++) {
		uint32_t slot = inflow->slots[i];
		float flows = (float)column->flows[wiring->neighbours[wiring->reverses[slot]]];
		float input_cost = cost->link_costs[slot];
		const uint32_t *met = onward(cost, slot, 0);

		if (flows == 0)
			continue;
#pragma omp simd
		for (uint32_t port = 0; port < width; port++)
			spared[port] += flows * (float)(int32_t)met[port] *
					MIN(input_cost, exit_costs[port]);
	}
}

float traffic_cost_of_exit(const struct traffic_cost *cost, const struct column *column,
			   const struct inflow *inflow, unsigned int port, unsigned int most_hops)
{
	const struct wiring *wiring = cost->wiring;
	uint32_t slot = wiring_slot(wiring, inflow->at, port), own = 0;
	float total = 0;

	for (;; most_hops--) {
		uint32_t next = wiring->neighbours[slot];

		if (!most_hops || next == inflow->at)
			return INFINITY;
		total += (float)inflow->flows * meetings(cost, column, slot) +
			 overload(cost, slot, own + inflow->flows) - overload(cost, slot, own);
		if (next == column->target)
			break;
		own = column->flows[next];
		slot = column_slot(column, next);
	}
	return total;
}
