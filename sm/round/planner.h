/* Has the worker find the routes and a safe way to them, and hands that way out step by step. */
#ifndef SM_ROUND_PLANNER_H
#define SM_ROUND_PLANNER_H

#include "conf/config.h"
#include "sm/round/cables.h"

struct planner;

struct plan_request {
	const struct topology *topology;
	const struct config *config;
	bool afresh;
	const char *installed_engine;	   /* behind the switches' tables, if that is known */
	const struct cable_list *restored; /* must last until the plan is done */
};

/* What is known of the routes that are wanted now. */
struct route_facts {
	const char *engine; /* NULL before there are any */
	struct error reason;
	bool fell_back, deadlock_free;
	bool fresh;   /* an engine made them for this very topology */
	bool changed; /* by the last plan */
	uint64_t missing_routes, reroutes;
	double route_seconds, verify_seconds;
};

struct planner *planner_create(struct loop *loop, struct subnet *subnet,
			       void (*done)(void *context), void *context);
void planner_destroy(struct planner *planner);
/* Stops any work. The next plan starts from what the switches hold. */
void planner_forget(struct planner *planner);

void planner_start(struct planner *planner, const struct plan_request *request);
const struct route_facts *planner_facts(const struct planner *planner);
const struct tables *planner_goal(const struct planner *planner);

/*
 * Before any step: plans again, and calls done. The first step then
 * leaves only routes that are safe whatever the SL-to-VL maps are.
 */
void planner_untangle(struct planner *planner);
bool planner_has_paused_routes(const struct planner *planner);

/* The tables to write next, or NULL. With drain_first, packets under way must have left first. */
const struct tables *planner_next_step(struct planner *planner, bool *drain_first);
bool planner_step_was_taken(const struct planner *planner);
/*
 * After the last step: notes which switches have their tables, and returns a reference to the
 * tables that are in force, as far as is known. reached says whether those are the goal.
 */
const struct tables *planner_conclude(struct planner *planner, bool *reached);

#endif
