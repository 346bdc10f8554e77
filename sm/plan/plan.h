/*
 * A plan: the routes that are wanted, and steps that lead there from what the switches hold. Each
 * step is acknowledged before the next begins, and within a step any order is free of loops. It is
 * made on the worker, and does not change afterwards.
 */
#ifndef SM_PLAN_PLAN_H
#define SM_PLAN_PLAN_H

#include "routing/transition/transition.h"

enum step_kind {
	STEP_WRITES,	  /* the listed entries, and a LinearFDBTop that has to come down */
	STEP_PAUSE,	  /* until the packets that earlier tables routed have left the fabric */
	STEP_READ_TREES,  /* the multicast tables, before routes take the turns of this step */
	STEP_PRUNE_TREES, /* the multicast links that would close a credit loop with them */
	STEP_CHECK_MAPS,  /* the SL-to-VL maps in use have to be right already */
	STEP_CHANGE_MAPS, /* no route relies on the maps now, so they may change */
	STEP_HOST_ROUTES, /* the blocks of the target in which a route to a host changes */
	STEP_ALL_ROUTES,  /* all that still differs from the target */
};

struct plan_step {
	enum step_kind kind;
	struct transition_write *writes; /* sorted by switch, then by LID */
	size_t count;
	struct route_turns *turns; /* only for STEP_READ_TREES */
};

struct plan {
	const struct tables *goal;   /* what routing has proven */
	const struct tables *wanted; /* the goal, with the routes to hidden nodes kept */
	const struct tables *target; /* as much of that as frozen switches let this plan reach */
	bool is_partial;	     /* then the target is safe only once all of it is written */
	bool keeps_loop; /* the target may have one that only an idle link leaves open */

	/* By switch index. */
	bool *live;    /* it may carry traffic */
	bool *frozen;  /* it keeps its table */
	bool *differs; /* it is not known to hold what is wanted */

	struct plan_step *steps;
	size_t step_count, step_capacity;
	uint64_t paused_for_order,
		paused_for_maps; /* working entries that are emptied for a while */
};

/* NULL is allowed. */
void plan_destroy(struct plan *plan);

#endif
