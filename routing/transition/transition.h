/*
 * Orders the writes from old tables to new ones, so that no forwarding or credit loop forms on the
 * way, however the writes of one step interleave. Two sets of tables that are each safe can have a
 * loop when mixed.
 *
 * Packets that are queued when their entry changes are taken into account until a step waits for
 * them, unless their route was broken. No more packets follow those on a broken route, so at worst
 * they stall until their lifetime ends, whereas a wait would hold up every repair for that long.
 */
#ifndef ROUTING_TRANSITION_TRANSITION_H
#define ROUTING_TRANSITION_TRANSITION_H

#include "fabric/tables.h"

struct acyclic_turn_set;
struct counted_turns;
struct patch;
struct route_turns;

struct transition_write {
	uint32_t switch_index;
	uint16_t lid;
	uint8_t port; /* NO_ROUTE to invalidate */
};

struct transition_step {
	struct transition_write *writes; /* sorted by switch, then by LID */
	size_t count;
	bool waits_first; /* packets routed by earlier tables must have left the fabric */
	/* If asked for: all that routes may take from here up to the next step that has turns. */
	struct route_turns *turns;
};

struct transition_block {
	uint32_t switch_index, first_lid;
};

/*
 * Each step is acknowledged before the next starts. The last one has no writes listed: it stands
 * for everything that still differs from the new tables, unless the plan is partial.
 */
struct transition {
	struct transition_step *steps;
	size_t step_count; /* at least one */
	bool partial; /* frozen switches keep the new tables out of reach; all writes are listed */
	bool keeps_loop;      /* an old loop cannot be removed; activating a cable may close it */
	uint64_t invalidated; /* working entries emptied for a while, as no order avoids it */
	struct transition_block *blocks; /* in which the two tables differ, sorted likewise */
	size_t block_count;
};

/*
 * Both tables are for the same topology. The old ones are whatever the switches hold, and may be
 * unsound; a loop that they have already is removed, never added to. frozen, if given, marks by
 * switch index those that cannot be written and so keep their old rows throughout. With 0
 * for threads, there is one on each processor.
 */
void transition_plan(struct transition *transition, const struct tables *old,
		     const struct tables *new, const bool *frozen, unsigned int threads);

/* All is borrowed, and all but old is optional. */
struct transition_request {
	const struct patch *old; /* the old entries over the new tables */
	const bool *frozen;
	/* Writes that frozen switches may or may not have carried out. */
	const struct transition_step *in_doubt;
	/* With either of these two, nothing far from the patch's blocks is read. */
	struct counted_turns *counted; /* of the new tables; left as they were */
	struct acyclic_turn_set *both; /* holds the turns of both tables, and gains more */
	/* Once this is set the planning ends soon, with steps that must not be taken. */
	const atomic_bool *cancelled;
	unsigned int threads;
	bool finds_turns; /* of the steps */
};

/* The same from a patch. */
void transition_plan_patch(struct transition *transition, const struct transition_request *request);
void transition_clear(struct transition *transition);

/* Whether one can be written over the other without invalidating an entry. False if cancelled. */
bool transition_is_lossless(const struct tables *old, const struct tables *new,
			    const atomic_bool *cancelled);
/*
 * From sound tables, as far toward others as writes can go that invalidate no entry.
 * Once cancelled, which is optional, is set, it goes no further.
 */
struct tables *transition_reach_without_loss(const struct tables *old, const struct tables *new,
					     const atomic_bool *cancelled);

/*
 * Invalidates entries until the tables have no credit loop on one VL, and so none under any mixture
 * of SLs and SL-to-VL maps. Returns how many of them worked.
 */
uint64_t transition_break_credit_loops(struct tables *held, const bool *frozen,
				       unsigned int threads);

#endif
