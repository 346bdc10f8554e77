/*
 * Takes the switches through the steps of a plan. It gives each its order for the present step, and
 * moves on when all have followed theirs. It never waits by itself: its owner asks how far it is,
 * and may stop it after any reply, since every state on the way is free of loops.
 */
#ifndef SM_PLAN_EXECUTOR_H
#define SM_PLAN_EXECUTOR_H

#include "sm/access/sessions.h"
#include "sm/attributes/intent.h"
#include "sm/plan/plan.h"

struct executor {
	struct subnet *subnet;
	struct intent *intent;
	struct plan *plan;
	size_t step;
	struct device **pending; /* the switches that are not through with this step */
	size_t pending_count, pending_capacity;
	bool *keeps_trees; /* by switch index, during a pruning: its multicast table cannot change
			    */
	bool has_shown_pause, serves_drain;
	uint64_t drained_routes;  /* those of hosts that were left on drained cables at the last
				     pause */
	uint64_t drains_empty_us; /* until then, hosts' packets may be queued on them; kept too */
	uint64_t pause_ends_us;	  /* kept for the next plan: old packets may still be in flight */
};

enum execution {
	EXECUTION_WRITING,	  /* switches that answer promptly are at work */
	EXECUTION_PAUSING,	  /* until pause_ends_us */
	EXECUTION_AWAITS_SLOW,	  /* only slow switches are left, and some carry traffic */
	EXECUTION_AWAITS_IDLE,	  /* only slow switches are left, and none carries traffic */
	EXECUTION_NEEDS_NEW_MAPS, /* it is over, and another plan has to change maps first */
	EXECUTION_OVER,		  /* at the end, or at a switch that fails or refuses */
};

/*
 * Takes the plan over. The intent has its topology. An urgent one heeds no earlier plan's pause.
 * is_requested says that an operator waits for it, perhaps for a drain.
 */
void executor_start(struct executor *executor, struct plan *plan, bool is_urgent,
		    bool is_requested);
/* Goes as far as it can. */
enum execution executor_advance(struct executor *executor);

/*
 * During a pause: the tables as they are now, if a drain may await them or if multicast trees were
 * pruned and should grow again. The caller gets a reference. NULL otherwise, and when asked again.
 */
const struct tables *executor_show_pause(struct executor *executor);

struct execution_result {
	const struct tables *installed; /* as far as is known; the caller's reference */
	bool is_safe;			/* links may be activated */
	bool is_complete;		/* every switch holds what is wanted */
	bool only_frozen_differ;
};

/* Ends the plan wherever it is, and notes how each switch's table stands. */
struct execution_result executor_conclude(struct executor *executor);
/* Withdraws the orders that slow switches were left with, and frees the plan. */
void executor_clear(struct executor *executor);

#endif
