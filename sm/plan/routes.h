/*
 * Decides which unicast routes are wanted: fresh ones, a repair of the last ones, or healed ones.
 * The wanted tables are the *goal*. It knows nothing of devices or of how tables are written.
 *
 * One plan is made at a time: routes_begin() on the loop, routes_compute() and any calls of
 * routes_order_writes() on the compute worker, then routes_commit() on the loop. A plan that is
 * cancelled is simply not committed.
 *
 * Healing and the audit by the whole-table verifier run on a worker of their own, so they delay no
 * plan. When they have an *offer* of other tables they call wants_plan, and the next plan takes it
 * if it still suits the fabric.
 */
#ifndef SM_PLAN_ROUTES_H
#define SM_PLAN_ROUTES_H

#include "conf/config.h"
#include "routing/transition/transition.h"
#include "sm/model/events.h"
#include "sm/plan/job_planning.h"

struct routes;

struct routes_setup {
	struct loop *loop;
	struct events *events;
	void (*wants_plan)(void *context);
	void *context;
};

/* All that it points to must stay as it is until the plan is committed or cancelled. */
struct routes_request {
	const struct topology *topology; /* with the cables to avoid marked */
	const struct config *config;
	/*
	 * What the switches hold, for this topology; NULL if all are idle or hold the last goal. It
	 * is read only for the first plan, and for the rows of live switches that the last goal's
	 * topology lacks.
	 */
	const struct tables *held;
	const bool *live;   /* by switch index: it may carry traffic; needed with held */
	const bool *frozen; /* by switch index: it cannot be written; optional */
	bool any_live;
	bool afresh;		      /* a rebalance, or other routing options */
	const char *installed_engine; /* the one behind the switches' tables, if that is known */
	uint64_t hold_down_end_us;    /* from link_damping_hold_down_end_us() */
};

/* What is known of the routes that are wanted now. */
struct route_facts {
	const char *engine; /* NULL before there are any */
	struct error reason;
	bool fell_back, deadlock_free;
	bool changed; /* by the last plan */
	/*
	 * The SLs of open connections are taken to be those that the engine gives. Call
	 * routes_warn_of_new_sls() if the switches turn out to hold other SL-to-VL maps.
	 */
	bool guesses_sls;
	uint64_t missing_routes, reroutes;
	double route_seconds, verify_seconds;
	/* Host routes on the busiest link: now, and with fresh tables as last measured. */
	uint32_t max_link_load, best_link_load;
	bool has_max_link_load, has_best_link_load; /* false until they were first measured */
};

struct routes *routes_create(const struct routes_setup *setup);
/* Before this and routes_forget(), the caller must abandon its job on the compute worker. */
void routes_destroy(struct routes *routes);
/* The next plan starts from what the switches hold. */
void routes_forget(struct routes *routes);

/* For the plans that begin from now on. The list is copied. */
void routes_want_jobs(struct routes *routes, const struct job_list *jobs);
/* A repair is waiting, so the plan that is being computed leaves jobs and healing for later. */
void routes_hurry(struct routes *routes);
const struct job_progress *routes_job_progress(const struct routes *routes);

void routes_begin(struct routes *routes, const struct routes_request *request);
/* The goal, for the request's topology; borrowed until the next plan. NULL if cancelled. */
const struct tables *routes_compute(struct routes *routes, const atomic_bool *cancelled);
/*
 * transition_plan(), at a cost that follows the difference if target is the goal that was just
 * computed. held is for the request's topology, and is then compared with the target once. To spare
 * even that, pass routes_goal() itself when every switch of the topology is known to hold its row.
 */
void routes_order_writes(struct routes *routes, struct transition *transition,
			 const struct tables *held, const struct tables *target, const bool *frozen,
			 const struct transition_step *in_doubt);
/* Makes the computed tables the goal, and emits the events routed, rerouted and sls_changed. */
void routes_commit(struct routes *routes);

/* To be called when every switch that can be written holds the goal. Healing waits for this. */
void routes_note_installed(struct routes *routes);
/* When healing will next look at the routes: now while it works, UINT64_MAX when it is done. */
uint64_t routes_healing_due_us(const struct routes *routes);

/* These two change only in routes_commit() and on the loop. The goal is NULL before the first. */
const struct tables *routes_goal(const struct routes *routes);
const struct route_facts *routes_facts(const struct routes *routes);

void routes_warn_of_new_sls(const struct routes *routes);

#endif
