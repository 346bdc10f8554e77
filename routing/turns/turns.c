#include "routing/turns/turns.h"

#include <string.h>

#include "base/alloc.h"

/* By the maps themselves, which may come from a file, and not by what the VL plan claims. */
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

bool turns_visit(const struct turns *turns, struct turn_visitor visitor)
{
	for (uint32_t from = 0; from < turns->lane_count; from++) {
		for (uint32_t word = 0; word < turns->words; word++) {
			for (uint64_t bits = turns_from(turns, from)[word]; bits;
			     bits &= bits - 1) {
				uint32_t to = turns_lowest_lane(
					turns, turns_far_switch(turns, from), word, bits);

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

static bool append_turn(void *context, struct turn turn)
{
	struct turn_list *list = context;

	if (!turns_has(list->except, turn))
		*ARRAY_PUSH(list->turns, list->count, list->capacity) = turn;
	return true;
}

struct turn_list turns_list(const struct turns *turns, const struct turns *except)
{
	struct turn_list list = { .except = except };

	turns_visit(turns, (struct turn_visitor){ append_turn, &list });
	return list;
}

void turns_remove_slot(struct turns *turns, uint32_t slot)
{
	const struct wiring *wiring = turns->wiring;

	memset(turns_from(turns, turns_lane(turns, slot, 0)), 0,
	       (size_t)turns->vls * turns->words * sizeof(*turns->bits));
	WIRING_FOR_EACH_CABLE(cable, wiring, wiring_switch_of(wiring, slot))
		for (unsigned int from = 0; from < turns->vls; from++)
			for (unsigned int to = 0; to < turns->vls; to++)
				turns_remove(
					turns,
					(struct turn){
						turns_lane(turns, wiring->reverses[cable], from),
						turns_lane(turns, slot, to) });
}

/*
 * A depth-first search. It keeps its sets of lanes as words for each switch, so that one operation
 * rules out up to 64 turns, and the cost follows the lanes rather than the turns.
 */
struct descent {
	const struct turns *turns;
	uint64_t *entered, *finished;
	struct step {
		uint32_t at, bit;
	} * path;
	uint64_t *ranks; /* optional */
	uint64_t next_rank, rank_spacing;
};

static void mark(const struct turns *turns, uint64_t *set, struct step step)
{
	set[step.at * turns->words + step.bit / 64] |= (uint64_t)1 << step.bit % 64;
}

/* A lane that was entered but is not finished lies on the present path. */
static bool finds_cycle_from(struct descent *descent, struct step step)
{
	const struct turns turns = *descent->turns;

	for (uint32_t depth = 0;;) {
		uint32_t lane = step.at * turns.switch_lanes + step.bit, word = 0;
		uint32_t next = turns_far_switch(&turns, lane);
		uint64_t open = 0;

		for (; next != NO_INDEX && !open && word < turns.words; word++)
			open = turns_from(&turns, lane)[word] &
			       ~descent->finished[next * turns.words + word];
		if (open) {
			mark(&turns, descent->entered, step);
			if (open & descent->entered[next * turns.words + word - 1])
				return true;
			descent->path[depth++] = step;
			step = (struct step){ next,
					      (word - 1) * 64 + (uint32_t)__builtin_ctzll(open) };
			continue;
		}
		mark(&turns, descent->finished, step);
		if (descent->ranks)
			descent->ranks[lane] = descent->next_rank -= descent->rank_spacing;
		if (!depth)
			return false;
		step = descent->path[--depth];
	}
}

bool turns_rank(const struct turns *turns, uint64_t *ranks)
{
	size_t words = (size_t)turns->wiring->switch_count * turns->words;
	struct descent descent = {
		.turns = turns,
		.entered = xcalloc(words, sizeof(uint64_t)),
		.finished = xcalloc(words, sizeof(uint64_t)),
		.path = xreallocarray(NULL, turns->lane_count, sizeof(struct step)),
		.next_rank = UINT64_MAX / 4 * 3,
		.rank_spacing = UINT64_MAX / 2 / (turns->lane_count + 1),
	};
	bool has_cycle = false;

	descent.ranks = ranks;
	for (uint32_t at = 0, lane = 0; at < turns->wiring->switch_count && !has_cycle; at++)
		for (uint32_t bit = 0; bit < turns->switch_lanes && !has_cycle; bit++, lane++)
			has_cycle =
				turns_far_switch(turns, lane) != NO_INDEX &&
				!(descent.finished[at * turns->words + bit / 64] >> bit % 64 & 1) &&
				finds_cycle_from(&descent, (struct step){ at, bit });
	free(descent.entered);
	free(descent.finished);
	free(descent.path);
	return !has_cycle;
}

bool turns_have_cycle(const struct turns *turns)
{
	return !turns_rank(turns, NULL);
}
