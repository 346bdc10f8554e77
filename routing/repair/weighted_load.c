#include "routing/repair/weighted_load.h"

#include <string.h>

#include "base/alloc.h"

struct weighted_load *weighted_load_create(const struct wiring *wiring, uint32_t *loads)
{
	struct weighted_load *weighted_load = xcalloc(1, sizeof(*weighted_load));

	weighted_load->loads = loads;
	weighted_load->added = xcalloc(wiring->switch_count, sizeof(*weighted_load->added));
	return weighted_load;
}

void weighted_load_find_costs(struct weighted_load *weighted_load, const struct wiring *wiring)
{
	if (weighted_load->costs)
		return;

	float *costs = wiring_link_costs(wiring), ceiling = (float)wiring_load_bound(wiring);

	/* A link that has just slowed down must not raise the ceiling for all the others. */
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
		ceiling = MAX(ceiling, (float)weighted_load->loads[slot] * MIN(costs[slot], 1));
	weighted_load->costs = costs;
	weighted_load->ceiling = ceiling;
}

void weighted_load_destroy(struct weighted_load *weighted_load)
{
	if (!weighted_load)
		return;
	free(weighted_load->loads);
	free(weighted_load->costs);
	free(weighted_load->added);
	free(weighted_load);
}

void weighted_load_lift(struct weighted_load *weighted_load, struct column *column)
{
	column_count_flows(column);
	for (uint32_t i = 1; i < column->count; i++)
		weighted_load->loads[column_slot(column, column->order[i])] -=
			column->flows[column->order[i]];
}

void weighted_load_settle(struct weighted_load *weighted_load, struct column *column)
{
	column_count_flows(column);
	for (uint32_t i = 1; i < column->count; i++)
		weighted_load->loads[column_slot(column, column->order[i])] +=
			column->flows[column->order[i]];
}

/*
 * The LID's unbroken routes do not count as crowding: they share the last cable anyway, and on a
 * tree they mark the host's own path down. Nor do the routes just made to a new host, so that they
 * gather on one such path.
 */
struct way_load weighted_load_of_way(const struct weighted_load *weighted_load,
				     const struct column *column, uint32_t at, unsigned int port,
				     uint32_t routes)
{
	struct way_load way = { 0 };

	while (at != column->target) {
		uint32_t slot = wiring_slot(column->wiring, at, port);
		float cost = weighted_load->costs[slot];
		uint32_t others = weighted_load->loads[slot] + routes,
			 own = weighted_load->added[at];
		float crowd = cost * (float)(others + (weighted_load->is_new ? 0 : own));

		way.crowding += crowd * crowd;
		way.excess = MAX(way.excess, cost * (float)(others + own + column->flows[at]) -
						     weighted_load->ceiling);
		at = column->wiring->neighbours[slot];
		port = column->ports[at];
	}
	return way;
}

void weighted_load_add_way(struct weighted_load *weighted_load, const struct column *column,
			   uint32_t at, uint32_t routes)
{
	for (; at != column->target; at = column_next(column, at))
		weighted_load->added[at] += routes;
}
