/*
 * Runs the checks of route_check.h in the background when they are due. A result that calls for
 * other tables is kept as an *offer*, until a plan takes it.
 */
#ifndef SM_PLAN_HEALING_H
#define SM_PLAN_HEALING_H

#include "base/loop.h"
#include "sm/plan/route_check.h"
#include "sm/plan/topology_change.h"

struct healing;

/* checked is called with each check that ran to its end. */
struct healing *healing_create(struct loop *loop,
			       void (*checked)(void *context, const struct route_check *check),
			       void *context);
void healing_destroy(struct healing *healing);
void healing_forget(struct healing *healing);

enum routes_origin {
	ROUTES_KEPT,	 /* no entry that joins two switches was touched */
	ROUTES_REPAIRED, /* repaired, and only the change was proven */
	ROUTES_VERIFIED, /* repaired or adopted, and proven whole */
	ROUTES_FRESH,
};

/* All is borrowed. */
struct healing_goal {
	const struct tables *tables;
	const struct config *config;
	const bool *frozen;
	enum routes_origin origin;
	struct topology_change change;
	uint64_t hold_down_end_us;
	uint32_t max_link_load; /* 0 if unknown */
	bool are_adopted, misses_routes;
	const struct moved_entries *moved_for_jobs;
};

/* After each plan. No check starts until its goal is installed. */
void healing_note_goal(struct healing *healing, const struct healing_goal *goal);
/* Returns whether an offer is waiting for a plan. */
bool healing_note_installed(struct healing *healing);
uint64_t healing_due_us(const struct healing *healing);

/* A check that has healed tables, or found the routes unsound; or NULL. The caller then owns it. */
struct route_check *healing_take_offer(struct healing *healing);
/* Call after healing_note_goal() if the plan took the offer. The offer's later tables follow. */
void healing_note_taken(struct healing *healing, struct route_check *offer);
/* Gives back an offer that a plan could not use yet. */
void healing_return_offer(struct healing *healing, struct route_check *offer);
/* Asks for another check, after an offer that no longer suited the fabric. */
void healing_try_again(struct healing *healing);

#endif
