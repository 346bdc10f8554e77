/*
 * Here a way goes from a switch only to neighbours whose present route is shorter. So the choices
 * form a graph without cycles, and need no distances but those of the routes themselves. The
 * wider search for other fabrics than trees is in detour_search.c.
 */
#include "routing/jobs/flow_search.h"

#include "base/alloc.h"
#include "routing/jobs/detour_search.h"

enum { MOST_REFUSALS = 8 };

struct flow_search flow_search_create(struct job_traffic *traffic, struct entry_mover *mover)
{
	const struct wiring *wiring = traffic->wiring;

	return (struct flow_search){
		.traffic = traffic,
		.mover = mover,
		.surcharges = xcalloc(wiring->slot_count, sizeof(float)),
		.ways = xcalloc(wiring->switch_count, sizeof(struct way)),
		.refusals = xcalloc(wiring->slot_count, sizeof(uint32_t)),
		.moves = xcalloc(wiring->switch_count, sizeof(struct entry_move)),
		.detours = mover->state->depths ? NULL : detour_search_create(wiring),
	};
}

void flow_search_clear(struct flow_search *search)
{
	free(search->surcharges);
	free(search->made);
	free(search->ways);
	free(search->refusals);
	free(search->moves);
	detour_search_destroy(search->detours);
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

	if (at == column->target)
		return 0;
	if (way->stamp == search->way_stamp)
		return way->price;

	const struct link_prices prices = search->prices;
	uint32_t best = column_slot(column, at), present = best;
	float least =
		link_price(&prices, best) + cheapest_way(search, wiring->neighbours[best], false);
	float margin = link_change_price(&prices, least);
	float least_rest = link_least_price(&prices) * (float)(column->hops[at] - 1);

	search->work++;
	if (is_first || (search->reach != REACH_FIRST_ENTRY && !search->traffic->flows[at])) {
		WIRING_FOR_EACH_CABLE(slot, wiring, at) {
			float price = margin + link_price(&prices, slot);
			uint32_t next = wiring->neighbours[slot];

			if (price + least_rest >= least || slot == present ||
			    search->refusals[slot] == search->refusal_stamp ||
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

static void add_along_route(struct flow_search *search, struct job_target *target, uint32_t at,
			    int64_t rate)
{
	struct job_traffic *traffic = search->traffic;
	const struct column *column = traffic->column;

	for (; at != column->target; at = column_next(column, at)) {
		traffic->flows[at] += rate;
		load_table_add(&traffic->links[search->phase], column_slot(column, at),
			       job_traffic_owner(target, search->phase), rate);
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

static void recount_hops(struct column *column)
{
	for (uint32_t i = 1; i < column->count; i++) {
		uint16_t hops = 0;

		for (uint32_t at = column->order[i]; at != column->target;
		     at = column_next(column, at))
			hops++;
		column->hops[column->order[i]] = hops;
	}
}

static void note_moves(struct flow_search *search, struct job_target *target,
		       const struct entry_move *moves, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		search->traffic->column->ports[moves[i].at] =
			tables_row(search->traffic->tables, moves[i].at)[target->lid];
		if (search->phase == JOB_FLOWS)
			*ARRAY_PUSH(search->made, search->made_count, search->made_capacity) =
				(struct made_move){ target, moves[i] };
	}
}

static bool take_cheapest_way(struct flow_search *search, struct job_target *target, uint32_t at)
{
	struct column *column = search->traffic->column;
	unsigned int hops;
	size_t count;

	search->refusal_stamp++;
	for (int refusals = 0; refusals < MOST_REFUSALS; refusals++) {
		search->way_stamp++;
		if (!search->detours || search->reach != REACH_DETOURS)
			cheapest_way(search, at, true);
		else if (!detour_search_run(search, at))
			return false;

		struct entry_move *moves = list_moves(search, at, &count, &hops);

		if (!count)
			return false;

		size_t made = entry_mover_apply(search->mover, column->lid, moves, count);

		if (made < count) {
			search->refusals[wiring_slot(column->wiring, moves[made].at,
						     moves[made].port)] = search->refusal_stamp;
			continue;
		}
		note_moves(search, target, moves, count);
		if (hops != column->hops[at] || search->detours)
			recount_hops(column);
		return true;
	}
	return false;
}

bool flow_search_improve(struct flow_search *search, struct job_target *target, uint32_t at)
{
	struct job_traffic *traffic = search->traffic;
	int64_t rate = traffic->flows[at];
	const struct load_table *links = &traffic->links[search->phase];
	float goal = target->demand->goals[search->phase];
	float added_use = (float)rate * links->per_capacity[column_slot(traffic->column, at)];

	search->prices = (struct link_prices){
		.phase = search->phase,
		.links = links,
		.surcharges = search->surcharges,
		.rate = (float)rate,
		.goal = goal,
		.per_goal = 1 / goal,
		.scale = goal / added_use,
	};
	add_along_route(search, target, at, -rate);

	bool moved = take_cheapest_way(search, target, at);

	add_along_route(search, target, at, rate);
	return moved;
}

void flow_search_take_back(struct flow_search *search, size_t made_count)
{
	for (; search->made_count > made_count; search->made_count--) {
		const struct made_move *move = &search->made[search->made_count - 1];

		job_traffic_uncount(search->traffic, move->target, JOB_FLOWS);
		entry_mover_take_back(search->mover, move->target->lid, move->back);
	}
	job_traffic_count(search->traffic, JOB_FLOWS);
}
