/* Makes plans: notes what the switches hold, and has the worker find the routes and the steps. */
#ifndef SM_PLAN_PLANNER_H
#define SM_PLAN_PLANNER_H

#include "sm/model/subnet.h"
#include "sm/plan/plan.h"
#include "sm/plan/routes.h"

struct planner;

struct plan_request {
	struct routes_request routes; /* the planner fills in held, live and frozen */
	bool is_urgent;		      /* routes are broken, so no slow switch is waited for */
	bool changes_maps;	      /* SL-to-VL maps that are in use were found wrong */
	bool switches_hold_goal; /* those at ROUTES_AT_GOAL hold routes_goal() and nothing else */
};

/* done takes each plan over. By then routes_commit() has made its tables the goal. */
struct planner *planner_create(struct subnet *subnet, struct routes *routes,
			       void (*done)(void *context, struct plan *plan), void *context);
void planner_destroy(struct planner *planner);

/* The request's topology is the one that was captured last. */
void planner_start(struct planner *planner, const struct plan_request *request);
void planner_cancel(struct planner *planner);

#endif
