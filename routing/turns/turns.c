#include "routing/turns/turns.h"

#include <string.h>

#include "base/alloc.h"

/* By the maps themselves, which may come from a file, and not by what the plan claims. */
static uint32_t count_vls(const struct vl_plan *plan)
{
	uint32_t vls = 1;

	for (size_t input = 0; plan && input < ARRAY_SIZE(plan->maps); input++) {
		for (size_t output = 0; output < ARRAY_SIZE(plan->maps[0]); output++) {
			for (unsigned int sl = 0; sl < SL_COUNT; sl++) {
				unsigned int vl = sl2vl_lookup(plan->maps[input][output], sl);

				if (vl != VL_DROP)
					vls = MAX(vls, vl + 1);
			}
		}
	}
	return vls;
}

struct turns *turns_create_like(const struct turns *model)
{
	struct turns *turns = xmemdup(model, sizeof(*model));

	turns->bits = xcalloc((size_t)turns->lane_count * turns->words, sizeof(*turns->bits));
	return turns;
}

struct turns *turns_copy(const struct turns *turns)
{
	struct turns *copy = turns_create_like(turns);

	turns_merge(copy, turns);
	return copy;
}

struct turns *turns_create(const struct wiring *wiring, const struct vl_plan *plan)
{
	uint32_t vls = count_vls(plan);

	return turns_create_like(&(struct turns){
		.wiring = wiring,
		.vls = vls,
		.lane_count = wiring->slot_count * vls,
		.switch_lanes = wiring->width * vls,
		.words = howmany(wiring->width * vls, 64),
	});
}

void turns_destroy(struct turns *turns)
{
	if (turns)
		free(turns->bits);
	free(turns);
}

void turns_clear(struct turns *turns)
{
	memset(turns->bits, 0, (size_t)turns->lane_count * turns->words * sizeof(*turns->bits));
}

void turns_merge(struct turns *turns, const struct turns *more)
{
	for (size_t word = 0; word < (size_t)turns->lane_count * turns->words; word++)
		turns->bits[word] |= more->bits[word];
}

static uint32_t far_switch(const struct turns *turns, uint32_t lane)
{
	return turns->wiring->neighbours[turns->vls == 1 ? lane : lane / turns->vls];
}

/* The lane of a switch that the lowest bit of one of its words stands for. */
static uint32_t lowest_lane(const struct turns *turns, uint32_t at, uint32_t word, uint64_t bits)
{
	return at * turns->switch_lanes + word * 64 + (uint32_t)__builtin_ctzll(bits);
}

bool turns_visit(const struct turns *turns, struct turn_visitor visitor)
{
	for (uint32_t from = 0; from < turns->lane_count; from++) {
		for (uint32_t word = 0; word < turns->words; word++) {
			for (uint64_t bits = turns_from(turns, from)[word]; bits;
			     bits &= bits - 1) {
				uint32_t to =
					lowest_lane(turns, far_switch(turns, from), word, bits);

				if (!visitor.visit(visitor.context, (struct turn){ from, to }))
					return false;
			}
		}
	}
	return true;
}

static bool collect(void *turns, struct turn turn)
{
	turns_add(turns, turn);
	return true;
}

struct turn_visitor turns_collector(struct turns *turns)
{
	return (struct turn_visitor){ collect, turns };
}

/*
 * Searches keep their sets of lanes as words for each switch, so that one operation rules out up
 * to 64 turns, and the cost follows the lanes rather than the turns.
 */
static uint64_t *lane_set_create(const struct turns *turns)
{
	return xcalloc((size_t)turns->wiring->switch_count * turns->words, sizeof(uint64_t));
}

static void lane_set_add(const struct turns *turns, uint64_t *set, uint32_t at, uint32_t lane)
{
	uint32_t bit = lane - at * turns->switch_lanes;

	set[at * turns->words + bit / 64] |= (uint64_t)1 << bit % 64;
}

static bool lane_set_has(const struct turns *turns, const uint64_t *set, uint32_t at, uint32_t lane)
{
	uint32_t bit = lane - at * turns->switch_lanes;

	return set[at * turns->words + bit / 64] >> bit % 64 & 1;
}

/* A lane of the next switch that is one turn away and not in the set, or NO_INDEX. */
static uint32_t successor_outside(const struct turns *turns, uint32_t lane, uint32_t next,
				  const uint64_t *set)
{
	for (uint32_t word = 0; next != NO_INDEX && word < turns->words; word++) {
		uint64_t bits = turns_from(turns, lane)[word] & ~set[next * turns->words + word];

		if (bits)
			return lowest_lane(turns, next, word, bits);
	}
	return NO_INDEX;
}

struct descent {
	uint64_t *finished;
	bool *entered;
	struct step {
		uint32_t at, lane;
	} * path;
};

/* Depth first: a lane that was entered but is not finished lies on the present path. */
static bool finds_cycle_from(const struct turns *turns, const struct descent *descent,
			     struct step step)
{
	descent->entered[step.lane] = true;
	for (uint32_t depth = 0;;) {
		uint32_t next = far_switch(turns, step.lane);
		uint32_t lane = successor_outside(turns, step.lane, next, descent->finished);

		if (lane == NO_INDEX) {
			lane_set_add(turns, descent->finished, step.at, step.lane);
			if (!depth)
				return false;
			step = descent->path[--depth];
		} else if (descent->entered[lane]) {
			return true;
		} else {
			descent->entered[lane] = true;
			descent->path[depth++] = step;
			step = (struct step){ next, lane };
		}
	}
}

bool turns_have_cycle(const struct turns *turns)
{
	const struct descent descent = {
		lane_set_create(turns),
		xcalloc(turns->lane_count, sizeof(bool)),
		xreallocarray(NULL, turns->lane_count, sizeof(struct step)),
	};
	bool found = false;

	for (uint32_t at = 0, lane = 0; at < turns->wiring->switch_count && !found; at++)
		for (uint32_t end = lane + turns->switch_lanes; lane < end && !found; lane++)
			found = !descent.entered[lane] && far_switch(turns, lane) != NO_INDEX &&
				finds_cycle_from(turns, &descent, (struct step){ at, lane });
	free(descent.finished);
	free(descent.entered);
	free(descent.path);
	return found;
}

static struct turn_frontier frontier_create(const struct turns *turns)
{
	return (struct turn_frontier){
		.lanes = xreallocarray(NULL, turns->lane_count, sizeof(uint32_t)),
		.reached = lane_set_create(turns),
	};
}

struct turn_search turn_search_create(const struct turns *turns)
{
	return (struct turn_search){ frontier_create(turns), frontier_create(turns), 0 };
}

void turn_search_clear(struct turn_search *search)
{
	free(search->forward.lanes);
	free(search->forward.reached);
	free(search->backward.lanes);
	free(search->backward.reached);
}

static void reach(const struct turns *turns, struct turn_frontier *frontier, uint32_t at,
		  uint32_t lane)
{
	lane_set_add(turns, frontier->reached, at, lane);
	frontier->lanes[frontier->count++] = lane;
}

/* Both return whether the searches have met. */
static bool expand_forward(const struct turns *turns, struct turn_search *search)
{
	struct turn_frontier *own = &search->forward;
	uint32_t lane = own->lanes[own->expanded++], next = far_switch(turns, lane);

	for (uint32_t word = 0; next != NO_INDEX && word < turns->words; word++) {
		size_t place = (size_t)next * turns->words + word;
		uint64_t bits = turns_from(turns, lane)[word] & ~own->reached[place];

		if (bits & search->backward.reached[place])
			return true;
		for (own->reached[place] |= bits; bits; bits &= bits - 1)
			own->lanes[own->count++] = lowest_lane(turns, next, word, bits);
	}
	return false;
}

static bool expand_backward(const struct turns *turns, struct turn_search *search)
{
	const struct wiring *wiring = turns->wiring;
	struct turn_frontier *own = &search->backward;
	uint32_t lane = own->lanes[own->expanded++];
	uint32_t at = lane / turns->switch_lanes, bit = lane % turns->switch_lanes;

	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint32_t sender = wiring->neighbours[slot];

		for (unsigned int vl = 0; vl < turns->vls; vl++) {
			uint32_t input = turns_lane(turns, wiring->reverses[slot], vl);

			if (!(turns_from(turns, input)[bit / 64] >> bit % 64 & 1) ||
			    lane_set_has(turns, own->reached, sender, input))
				continue;
			if (lane_set_has(turns, search->forward.reached, sender, input))
				return true;
			reach(turns, own, sender, input);
		}
	}
	return false;
}

static void start_frontier(const struct turns *turns, struct turn_frontier *frontier, uint32_t lane)
{
	size_t words = (size_t)turns->wiring->switch_count * turns->words;

	if (frontier->count > words / 16)
		memset(frontier->reached, 0, words * sizeof(uint64_t));
	else
		for (uint32_t i = 0; i < frontier->count; i++)
			memset(frontier->reached +
				       (size_t)(frontier->lanes[i] / turns->switch_lanes) *
					       turns->words,
			       0, turns->words * sizeof(uint64_t));
	frontier->count = frontier->expanded = 0;
	reach(turns, frontier, lane / turns->switch_lanes, lane);
}

/* Most cycles are short, and in a tree one of the two sides usually ends at once. */
bool turns_lead_to(const struct turns *turns, uint32_t start, uint32_t goal,
		   struct turn_search *search)
{
	struct turn_frontier *forward = &search->forward, *backward = &search->backward;
	/* A step back looks at each input of a switch, and one forward at a word or so. */
	uint32_t back_cost = turns->switch_lanes / 4 + 1;
	bool met = false;

	start_frontier(turns, forward, start);
	start_frontier(turns, backward, goal);
	while (!met && forward->expanded < forward->count && backward->expanded < backward->count)
		met = forward->expanded <= backward->expanded * back_cost ?
			      expand_forward(turns, search) :
			      expand_backward(turns, search);
	search->effort += forward->expanded + backward->expanded * back_cost;
	return met;
}
