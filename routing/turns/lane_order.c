/*
 * Two searches run in turn: forward from where the new turn ends, and backward from where it
 * starts. If they meet, it closes a cycle. Otherwise the lanes of the search that ends first move
 * past the turn's other end.
 */
#include "routing/turns/lane_order.h"

#include <string.h>

#include "base/alloc.h"

struct search {
	uint32_t *lanes; /* those that would have to move, of which the first few are expanded */
	uint32_t count, expanded;
	uint64_t *reached; /* words for each switch, with a bit for each of its lanes */
	uint64_t bound;	   /* the rank of the turn's other end */
	uint64_t beyond;   /* the nearest rank past the bound that the search has met */
};

struct lane_order {
	const struct turns *turns;
	uint64_t *ranks; /* by lane */
	struct search forward, backward;
};

struct lane_order *lane_order_create(const struct turns *turns)
{
	struct lane_order *order = xcalloc(1, sizeof(*order));

	order->turns = turns;
	order->ranks = xreallocarray(NULL, turns->lane_count, sizeof(*order->ranks));
	if (turns_rank(turns, order->ranks))
		return order;
	lane_order_destroy(order);
	return NULL;
}

void lane_order_destroy(struct lane_order *order)
{
	if (!order)
		return;
	free(order->ranks);
	free(order->forward.lanes);
	free(order->forward.reached);
	free(order->backward.lanes);
	free(order->backward.reached);
	free(order);
}

static uint64_t *words_of(const struct turns *turns, const struct search *search, uint32_t at)
{
	return search->reached + (size_t)at * turns->words;
}

static bool has_reached(const struct turns *turns, const struct search *search, uint32_t at,
			uint32_t lane)
{
	uint32_t bit = lane - at * turns->switch_lanes;

	return words_of(turns, search, at)[bit / 64] >> bit % 64 & 1;
}

static void reach(const struct turns *turns, struct search *search, uint32_t at, uint32_t lane)
{
	uint32_t bit = lane - at * turns->switch_lanes;

	words_of(turns, search, at)[bit / 64] |= (uint64_t)1 << bit % 64;
	search->lanes[search->count++] = lane;
}

static void start_search(const struct turns *turns, struct search *search, uint32_t lane)
{
	size_t words = (size_t)turns->wiring->switch_count * turns->words;

	if (!search->lanes) {
		search->lanes = xreallocarray(NULL, turns->lane_count, sizeof(*search->lanes));
		search->reached = xreallocarray(NULL, words, sizeof(*search->reached));
	}
	memset(search->reached, 0, words * sizeof(*search->reached));
	search->count = search->expanded = 0;
	reach(turns, search, lane / turns->switch_lanes, lane);
}

/* Both return whether the searches have met. */
static bool expand_forward(struct lane_order *order)
{
	const struct turns *turns = order->turns;
	struct search *search = &order->forward;
	uint32_t lane = search->lanes[search->expanded++], next = turns_far_switch(turns, lane);
	uint64_t *reached = words_of(turns, search, next);

	for (uint32_t word = 0; word < turns->words; word++) {
		uint64_t bits = turns_from(turns, lane)[word] & ~reached[word];

		if (bits & words_of(turns, &order->backward, next)[word])
			return true;
		for (reached[word] |= bits; bits; bits &= bits - 1) {
			uint32_t onward = turns_lowest_lane(turns, next, word, bits);

			if (order->ranks[onward] <= search->bound)
				search->lanes[search->count++] = onward;
			else
				search->beyond = MIN(search->beyond, order->ranks[onward]);
		}
	}
	return false;
}

static bool expand_backward(struct lane_order *order)
{
	const struct turns *turns = order->turns;
	const struct wiring *wiring = turns->wiring;
	struct search *search = &order->backward;
	uint32_t lane = search->lanes[search->expanded++];
	uint32_t at = lane / turns->switch_lanes, bit = lane % turns->switch_lanes;

	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint32_t sender = wiring->neighbours[slot];

		for (unsigned int vl = 0; vl < turns->vls; vl++) {
			uint32_t input = turns_lane(turns, wiring->reverses[slot], vl);

			if (!(turns_from(turns, input)[bit / 64] >> bit % 64 & 1) ||
			    has_reached(turns, search, sender, input))
				continue;
			if (has_reached(turns, &order->forward, sender, input))
				return true;
			if (order->ranks[input] >= search->bound)
				reach(turns, search, sender, input);
			else
				search->beyond = MAX(search->beyond, order->ranks[input]);
		}
	}
	return false;
}

static int compare_ranks(const void *one, const void *other, void *context)
{
	const uint64_t *ranks = context;

	return COMPARE(ranks[*(const uint32_t *)one], ranks[*(const uint32_t *)other]);
}

/* Gives the search's lanes ranks just past its bound. False if there are too few of those. */
static bool move_past_bound(struct lane_order *order, struct search *search)
{
	uint64_t low = MIN(search->bound, search->beyond),
		 high = MAX(search->bound, search->beyond);
	uint64_t spacing = (high - low) / (search->count + 1);

	if (!spacing)
		return false;
	qsort_r(search->lanes, search->count, sizeof(*search->lanes), compare_ranks, order->ranks);
	for (uint32_t i = 0; i < search->count; i++)
		order->ranks[search->lanes[i]] = low + (i + 1) * spacing;
	return true;
}

static void rank_anew(struct lane_order *order, struct turn turn)
{
	struct turns *all = turns_copy(order->turns);

	turns_add(all, turn);
	turns_rank(all, order->ranks);
	turns_destroy(all);
}

bool lane_order_make_room(struct lane_order *order, struct turn turn)
{
	struct search *forward = &order->forward, *backward = &order->backward;
	/* A step back looks at each input of a switch, and one forward at a word or so. */
	uint32_t back_cost = order->turns->switch_lanes / 4 + 1;

	if (order->ranks[turn.from] < order->ranks[turn.to])
		return true;
	if (turn.from == turn.to)
		return false;
	start_search(order->turns, forward, turn.to);
	start_search(order->turns, backward, turn.from);
	forward->bound = order->ranks[turn.from];
	forward->beyond = UINT64_MAX;
	backward->bound = order->ranks[turn.to];
	backward->beyond = 0;
	while (forward->expanded < forward->count && backward->expanded < backward->count)
		if (forward->expanded <= backward->expanded * back_cost ? expand_forward(order) :
									  expand_backward(order))
			return false;
	if (!move_past_bound(order, forward->expanded == forward->count ? forward : backward))
		rank_anew(order, turn);
	return true;
}
