/*
 * The channel dependency graph of some routes, as bits. A lane is a slot and a VL. A turn is a
 * pair of lanes that some packet takes one after the other, so that the first waits for credits
 * of the second. Routes can deadlock only if their turns form a cycle.
 */
#ifndef ROUTING_TURNS_TURNS_H
#define ROUTING_TURNS_TURNS_H

#include "routing/graph/wiring.h"

struct turn {
	uint32_t from, to; /* lanes */
};

struct turns {
	const struct wiring *wiring;
	uint32_t vls, lane_count;
	uint32_t switch_lanes; /* lanes of one switch, which are adjacent */
	uint32_t words;	       /* that hold a bit for each of those */
	uint64_t *bits;	       /* for each lane: the lanes of the next switch that it turns into */
};

/* With room for the VLs of a VL plan, or for one if that is NULL. */
struct turns *turns_create(const struct wiring *wiring, const struct vl_plan *plan);
/* Empty, with the same lanes. */
struct turns *turns_create_like(const struct turns *model);
struct turns *turns_copy(const struct turns *turns);
/* NULL is allowed. */
void turns_destroy(struct turns *turns);
void turns_clear(struct turns *turns);
void turns_merge(struct turns *turns, const struct turns *more);

static inline uint32_t turns_lane(const struct turns *turns, uint32_t slot, unsigned int vl)
{
	return slot * turns->vls + vl;
}

static inline uint64_t *turns_from(const struct turns *turns, uint32_t lane)
{
	return turns->bits + (size_t)lane * turns->words;
}

static inline bool turns_has(const struct turns *turns, struct turn turn)
{
	uint32_t bit = turn.to % turns->switch_lanes;

	return turns_from(turns, turn.from)[bit / 64] >> bit % 64 & 1;
}

static inline void turns_add(struct turns *turns, struct turn turn)
{
	uint32_t bit = turn.to % turns->switch_lanes;

	turns_from(turns, turn.from)[bit / 64] |= (uint64_t)1 << bit % 64;
}

static inline void turns_remove(struct turns *turns, struct turn turn)
{
	uint32_t bit = turn.to % turns->switch_lanes;

	turns_from(turns, turn.from)[bit / 64] &= ~((uint64_t)1 << bit % 64);
}

/* Something to do with each of some turns. False stops, and is passed on to the caller. */
struct turn_visitor {
	bool (*visit)(void *context, struct turn turn);
	void *context;
};

bool turns_visit(const struct turns *turns, struct turn_visitor visitor);
/* A visitor that adds turns. */
struct turn_visitor turns_collector(struct turns *turns);

/* The turns of one set that another lacks. The caller frees the array. */
struct turn_list {
	const struct turns *except;
	struct turn *turns;
	size_t count, capacity;
};

struct turn_list turns_list(const struct turns *turns, const struct turns *except);

/* Takes out the turns into and out of a slot. */
void turns_remove_slot(struct turns *turns, uint32_t slot);

bool turns_have_cycle(const struct turns *turns);
/*
 * Gives each lane that has a cable a rank such that every turn leads to a higher one, or fails for
 * a cycle. Ranks lie far apart, and far from both ends of their range.
 */
bool turns_rank(const struct turns *turns, uint64_t *ranks);

/* The switch that a lane leads to, or NO_INDEX. */
static inline uint32_t turns_far_switch(const struct turns *turns, uint32_t lane)
{
	return turns->wiring->neighbours[turns->vls == 1 ? lane : lane / turns->vls];
}

/* The lane of a switch that the lowest bit of one of its words stands for. */
static inline uint32_t turns_lowest_lane(const struct turns *turns, uint32_t at, uint32_t word,
					 uint64_t bits)
{
	return at * turns->switch_lanes + word * 64 + (uint32_t)__builtin_ctzll(bits);
}

#endif
