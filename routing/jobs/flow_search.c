/*
 * A way may go from a switch to any neighbour whose present route is shorter. So the choices form a
 * graph without cycles, and need no distances but those of the routes themselves.
 */
#include "routing/jobs/flow_search.h"

#include <math.h>

#include "base/alloc.h"

enum { MOST_REFUSALS = 8 };

/* In hops, for a ring: changing an entry, and sharing a link with one more flow. */
static const float CHANGE_PRICE = 0.05F, SHARING_PRICE = 4;
/* For an all-to-all, where a full link costs 8. */
static const float HOP_PRICE = 0.05F, LEAST_GAIN = 0.05F;

/* The cheapest way on from a switch. It holds for the search whose stamp it has. */
struct way {
	uint32_t stamp, slot;
	float price;
};

struct flow_search flow_search_create(struct job_traffic *traffic, struct entry_mover *mover)
{
	const struct wiring *wiring = traffic->wiring;

	return (struct flow_search){
		.traffic = traffic,
		.mover = mover,
		.surcharges = xcalloc(wiring->slot_count, sizeof(float)),
		.touched = xcalloc(wiring->slot_count, sizeof(bool)),
		.ways = xcalloc(wiring->switch_count, sizeof(struct way)),
		.refusals = xcalloc(wiring->slot_count, sizeof(uint32_t)),
		.moves = xcalloc(wiring->switch_count, sizeof(struct entry_move)),
	};
}

void flow_search_clear(struct flow_search *search)
{
	free(search->surcharges);
	free(search->touched);
	free(search->ways);
	free(search->refusals);
	free(search->moves);
}

static float eighth_power(float x)
{
	x *= x;
	x *= x;
	return x * x;
}

/* An all-to-all is as slow as its busiest link, which a high power of the loads stands for. */
static inline float link_price(const struct flow_search *search, uint32_t slot)
{
	float use = job_traffic_use(search->traffic, search->pattern, slot);
	float added = search->rate * search->traffic->per_rate[slot];

	if (search->pattern == JOB_RING)
		return 1 + search->surcharges[slot] + SHARING_PRICE * MAX(use + added - 1, 0);
	return HOP_PRICE + (eighth_power(use + added) - eighth_power(use)) / search->scale;
}

/* On a tree a way never goes down and then up. Elsewhere its first hop may be sideways. */
static bool leads_on(const struct flow_search *search, uint32_t at, uint32_t next, bool is_first)
{
	struct column *column = search->traffic->column;
	const uint16_t *depths = search->mover->state->depths;

	if (column->hops[next] == HOPS_UNSEEN)
		column_follow_from(column, search->traffic->tables, next);
	if (!depths)
		return column->hops[next] < column->hops[at] + is_first;
	return column->hops[next] < column->hops[at] &&
	       (depths[next] < depths[at] || next == column->target ||
		depths[column_next(column, next)] > depths[next]);
}

static float cheapest_way(struct flow_search *search, uint32_t at, bool is_first)
{
	const struct column *column = search->traffic->column;
	const struct wiring *wiring = column->wiring;
	struct way *way = &search->ways[at];
	bool is_ring = search->pattern == JOB_RING;

	if (at == column->target)
		return 0;
	if (way->stamp == search->way_stamp)
		return way->price;

	uint32_t best = column_slot(column, at), present = best;
	float least =
		link_price(search, best) + cheapest_way(search, wiring->neighbours[best], false);
	float margin = is_ring ? CHANGE_PRICE : least * LEAST_GAIN;

	search->work++;
	if (is_first || (search->freedom == CHANGE_WITHOUT_FLOW &&
			 search->traffic->flows[at] < search->rate * 1e-3F)) {
		WIRING_FOR_EACH_CABLE(slot, wiring, at) {
			float price = margin + link_price(search, slot);
			uint32_t next = wiring->neighbours[slot];

			if (price + (is_ring ? (float)column->hops[at] - 1 : 0) >= least ||
			    slot == present || search->refusals[slot] == search->refusal_stamp ||
			    !leads_on(search, at, next, is_first))
				continue;
			price += cheapest_way(search, next, false);
			if (price < least) {
				least = price;
				best = slot;
			}
		}
		search->work += wiring->width;
	}
	*way = (struct way){ search->way_stamp, best, least };
	return least;
}

static void add_along_route(struct flow_search *search, uint32_t at, float rate, bool is_new)
{
	struct job_traffic *traffic = search->traffic;
	const struct column *column = traffic->column;

	for (; at != column->target; at = column_next(column, at)) {
		traffic->flows[at] += rate;
		traffic->loads[search->pattern][column_slot(column, at)] += rate;
		search->touched[column_slot(column, at)] |= is_new;
	}
}

/* The moves of the way that was found, from the target back, so that none leads into a loop. */
static struct entry_move *list_moves(struct flow_search *search, uint32_t at, size_t *count,
				     unsigned int *hops)
{
	const struct column *column = search->traffic->column;
	const struct wiring *wiring = column->wiring;
	struct entry_move *first = search->moves + wiring->switch_count;

	*count = *hops = 0;
	for (; at != column->target; at = wiring->neighbours[search->ways[at].slot], ++*hops) {
		if (search->ways[at].slot == column_slot(column, at))
			continue;
		*--first = (struct entry_move){ at, wiring_port_of(wiring, search->ways[at].slot) };
		++*count;
	}
	return first;
}

static uint16_t count_hops(const struct column *column, uint32_t at)
{
	uint16_t hops = 0;

	for (; at != column->target; at = column_next(column, at))
		hops++;
	return hops;
}

static bool take_cheapest_way(struct flow_search *search, uint32_t at)
{
	struct column *column = search->traffic->column;
	unsigned int hops;
	size_t count;

	search->refusal_stamp++;
	for (int refusals = 0; refusals < MOST_REFUSALS; refusals++) {
		search->way_stamp++;
		cheapest_way(search, at, true);

		struct entry_move *moves = list_moves(search, at, &count, &hops);

		if (!count)
			return false;

		size_t made = entry_mover_apply(search->mover, column->lid, moves, count);

		if (made < count) {
			search->refusals[wiring_slot(column->wiring, moves[made].at,
						     moves[made].port)] = search->refusal_stamp;
			continue;
		}
		for (size_t i = 0; i < count; i++)
			column->ports[moves[i].at] =
				tables_row(search->traffic->tables, moves[i].at)[column->lid];
		if (hops != column->hops[at] || !search->mover->state->depths)
			for (uint32_t i = 1; i < column->count; i++)
				column->hops[column->order[i]] =
					count_hops(column, column->order[i]);
		return true;
	}
	return false;
}

bool flow_search_improve(struct flow_search *search, uint32_t at)
{
	search->rate = search->traffic->flows[at];
	search->scale =
		search->rate * search->traffic->per_rate[column_slot(search->traffic->column, at)];
	add_along_route(search, at, -search->rate, false);

	bool moved = take_cheapest_way(search, at);

	add_along_route(search, at, search->rate, moved);
	return moved;
}
