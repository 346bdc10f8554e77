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
	return turns->wiring->neighbours[lane / turns->vls];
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

static void lane_set_add(const struct turns *turns, uint64_t *set, uint32_t lane)
{
	uint32_t bit = lane % turns->switch_lanes;

	set[lane / turns->switch_lanes * turns->words + bit / 64] |= (uint64_t)1 << bit % 64;
}

/* A lane that is one turn away and not in the set, or NO_INDEX. */
static uint32_t successor_outside(const struct turns *turns, uint32_t lane, const uint64_t *set)
{
	uint32_t next = far_switch(turns, lane);

	for (uint32_t word = 0; next != NO_INDEX && word < turns->words; word++) {
		uint64_t bits = turns_from(turns, lane)[word] & ~set[next * turns->words + word];

		if (bits)
			return lowest_lane(turns, next, word, bits);
	}
	return NO_INDEX;
}

/* Depth first: a lane that was entered but is not finished lies on the present path. */
uint32_t turns_find_cycle(const struct turns *turns)
{
	uint64_t *finished = lane_set_create(turns);
	bool *entered = xcalloc(turns->lane_count, sizeof(*entered));
	uint32_t *path = xreallocarray(NULL, turns->lane_count, sizeof(*path));
	uint32_t found = NO_INDEX;

	for (uint32_t start = 0; start < turns->lane_count && found == NO_INDEX; start++) {
		uint32_t depth = !entered[start];

		entered[start] = true;
		path[0] = start;
		while (depth && found == NO_INDEX) {
			uint32_t next = successor_outside(turns, path[depth - 1], finished);

			if (next == NO_INDEX) {
				lane_set_add(turns, finished, path[--depth]);
			} else if (entered[next]) {
				found = next;
			} else {
				entered[next] = true;
				path[depth++] = next;
			}
		}
	}
	free(finished);
	free(entered);
	free(path);
	return found;
}

struct turn_search turn_search_create(const struct turns *turns)
{
	return (struct turn_search){
		.parents = xreallocarray(NULL, turns->lane_count, sizeof(uint32_t)),
		.queue = xreallocarray(NULL, turns->lane_count + 1, sizeof(uint32_t)),
		.reached = lane_set_create(turns),
	};
}

void turn_search_clear(struct turn_search *search)
{
	free(search->parents);
	free(search->queue);
	free(search->reached);
}

bool turns_lead_to(const struct turns *turns, uint32_t start, uint32_t goal,
		   struct turn_search *search)
{
	uint32_t count = 1;

	memset(search->reached, 0,
	       (size_t)turns->wiring->switch_count * turns->words * sizeof(uint64_t));
	search->queue[0] = start;
	for (uint32_t head = 0; head < count; head++, search->effort++) {
		uint32_t lane = search->queue[head], next = far_switch(turns, lane);

		for (uint32_t word = 0; next != NO_INDEX && word < turns->words; word++) {
			uint64_t *reached = &search->reached[next * turns->words + word];
			uint64_t bits = turns_from(turns, lane)[word] & ~*reached;

			for (*reached |= bits; bits; bits &= bits - 1) {
				uint32_t found = lowest_lane(turns, next, word, bits);

				search->parents[found] = lane;
				if (found == goal)
					return true;
				search->queue[count++] = found;
			}
		}
	}
	return false;
}
