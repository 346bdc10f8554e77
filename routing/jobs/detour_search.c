/* An A* search, whose steps are links. */
#include "routing/jobs/detour_search.h"

#include <string.h>

#include "base/alloc.h"
#include "base/heap.h"

enum {
	/* The cheapest way into a switch may allow no good turn there, so a few more are tried. */
	MOST_VISITS = 6,
	/* Beyond the shortest way. Other hosts' traffic to the target takes the detour too. */
	MOST_EXTRA_HOPS = 8,
	/* Asking whether a move is safe takes about as long as pricing so many links. */
	WORK_PER_CHECK = 16,
};

struct step {
	uint32_t slot, before; /* before is the index of the previous step, or NO_INDEX */
	uint32_t hops;
	float price;
};

struct waiting_step {
	float estimate; /* its price, and the least that the rest can cost */
	uint32_t step;
};

struct detour_search {
	uint32_t switch_count;
	uint32_t **distances; /* by target switch, once needed: those of all switches to it */
	uint8_t *visits;      /* by switch */
	struct step *steps;
	struct waiting_step *heap;
	uint32_t step_count, heap_count;
};

struct detour_search *detour_search_create(const struct wiring *wiring)
{
	struct detour_search *detours = xmalloc(sizeof(*detours));
	size_t most_steps = (size_t)MOST_VISITS * wiring->slot_count;

	*detours = (struct detour_search){
		.switch_count = wiring->switch_count,
		.distances = xcalloc(wiring->switch_count, sizeof(uint32_t *)),
		.visits = xmalloc(wiring->switch_count),
		.steps = xreallocarray(NULL, most_steps, sizeof(struct step)),
		.heap = xreallocarray(NULL, most_steps, sizeof(struct waiting_step)),
	};
	return detours;
}

void detour_search_destroy(struct detour_search *detours)
{
	if (!detours)
		return;
	for (uint32_t at = 0; at < detours->switch_count; at++)
		free(detours->distances[at]);
	free(detours->distances);
	free(detours->visits);
	free(detours->steps);
	free(detours->heap);
	free(detours);
}

static bool is_cheaper(const void *one, const void *other)
{
	return ((const struct waiting_step *)one)->estimate <
	       ((const struct waiting_step *)other)->estimate;
}

static const struct heap_order cheapest_first = { sizeof(struct waiting_step), is_cheaper };

static void push(struct detour_search *detours, struct step step, float estimate)
{
	heap_push(cheapest_first, detours->heap, detours->heap_count++,
		  &(struct waiting_step){ estimate, detours->step_count });
	detours->steps[detours->step_count++] = step;
}

static uint32_t pop(struct detour_search *detours)
{
	uint32_t cheapest = detours->heap[0].step;

	heap_pop(cheapest_first, detours->heap, detours->heap_count--);
	return cheapest;
}

static const uint32_t *find_distances(struct flow_search *search)
{
	const struct column *column = search->traffic->column;
	uint32_t **distances = &search->detours->distances[column->target];

	if (!*distances) {
		uint32_t *queue = xcalloc(column->wiring->switch_count, sizeof(*queue));

		*distances = xcalloc(column->wiring->switch_count, sizeof(**distances));
		wiring_distances(column->wiring, column->target, *distances, queue);
		search->work += column->wiring->slot_count / 2;
		free(queue);
	}
	return *distances;
}

/* What a way must stay within. */
struct detour_limits {
	const uint32_t *distances;
	float price, change_price;
	uint32_t hops;
};

static void go_on_from(struct flow_search *search, const struct detour_limits *limits, uint32_t at,
		       uint32_t before)
{
	struct detour_search *detours = search->detours;
	struct column *column = search->traffic->column;
	struct step last = before == NO_INDEX ? (struct step){ 0 } : detours->steps[before];

	if (column->hops[at] == HOPS_UNSEEN)
		column_follow_from(column, search->traffic->tables, at);
	WIRING_FOR_EACH_CABLE(slot, column->wiring, at) {
		uint32_t next = column->wiring->neighbours[slot], rest = limits->distances[next];
		bool is_move = slot != column_slot(column, at);

		if (detours->visits[next] == MOST_VISITS || last.hops + 1 + rest > limits->hops ||
		    (is_move && (search->traffic->flows[at] ||
				 search->refusals[slot] == search->refusal_stamp)))
			continue;

		float price = last.price + link_price(&search->prices, slot) +
			      (is_move ? limits->change_price : 0);
		float estimate = price + (float)rest * link_least_price(&search->prices);

		if (estimate < limits->price)
			push(detours, (struct step){ slot, before, last.hops + 1, price },
			     estimate);
	}
	search->work += column->wiring->width;
}

static bool is_allowed(struct flow_search *search, const struct step *step)
{
	const struct step *steps = search->detours->steps;
	const struct column *column = search->traffic->column;
	const struct wiring *wiring = column->wiring;
	uint32_t at = wiring_switch_of(wiring, step->slot);

	for (uint32_t earlier = step->before; earlier != NO_INDEX; earlier = steps[earlier].before)
		if (wiring->neighbours[steps[earlier].slot] == wiring->neighbours[step->slot])
			return false;
	/* The turn into an entry that stays was checked along with the step before. */
	if (step->slot == column_slot(column, at))
		return true;
	search->work += WORK_PER_CHECK;
	return entry_mover_may_move(search->mover, column->lid,
				    (struct entry_move){ at, wiring_port_of(wiring, step->slot) },
				    step->before == NO_INDEX ? NO_INDEX : steps[step->before].slot);
}

bool detour_search_run(struct flow_search *search, uint32_t at)
{
	struct detour_search *detours = search->detours;
	const struct column *column = search->traffic->column;
	const struct wiring *wiring = column->wiring;
	struct detour_limits limits = { .distances = find_distances(search) };

	limits.hops = MAX(column->hops[at], limits.distances[at] + MOST_EXTRA_HOPS);
	for (uint32_t on = at; on != column->target; on = column_next(column, on))
		limits.price += link_price(&search->prices, column_slot(column, on));
	limits.change_price = link_change_price(&search->prices, limits.price);
	limits.price -= limits.change_price / 2;
	memset(detours->visits, 0, wiring->switch_count);
	detours->visits[at] = MOST_VISITS;
	detours->step_count = detours->heap_count = 0;
	go_on_from(search, &limits, at, NO_INDEX);
	while (detours->heap_count) {
		uint32_t index = pop(detours),
			 next = wiring->neighbours[detours->steps[index].slot];

		if (detours->visits[next] == MOST_VISITS ||
		    !is_allowed(search, &detours->steps[index]))
			continue;
		detours->visits[next]++;
		if (next != column->target) {
			go_on_from(search, &limits, next, index);
			continue;
		}
		for (; index != NO_INDEX; index = detours->steps[index].before)
			search->ways[wiring_switch_of(wiring, detours->steps[index].slot)].slot =
				detours->steps[index].slot;
		return true;
	}
	return false;
}
