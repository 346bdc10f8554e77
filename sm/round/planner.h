/* Has the worker find the routes and a safe way to them, and hands that way out step by step. */
#ifndef SM_ROUND_PLANNER_H
#define SM_ROUND_PLANNER_H

#include "sm/plan/link_damping.h"
#include "sm/plan/routes.h"
#include "sm/subnet/subnet.h"

struct planner;

struct planner *planner_create(struct loop *loop, struct subnet *subnet, struct routes *routes,
			       void (*done)(void *context), void *context);
void planner_destroy(struct planner *planner);
/* Stops any work. The next plan starts from what the switches hold. */
void planner_forget(struct planner *planner);

/* Fills in what the request says of the switches. */
void planner_start(struct planner *planner, const struct routes_request *request);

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
/* Whether only frozen switches lack the goal, as of the last conclusion. */
bool planner_is_blocked_by_frozen(const struct planner *planner);

#endif
