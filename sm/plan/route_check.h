/*
 * One check of the installed routes: the whole-table verifier audits them, their balance is
 * compared with that of fresh tables, and healing closes the gap. Its inputs are immutable, so it
 * can run on any thread.
 */
#ifndef SM_PLAN_ROUTE_CHECK_H
#define SM_PLAN_ROUTE_CHECK_H

#include "conf/config.h"
#include "routing/heal/heal.h"
#include "routing/jobs/job_routes.h"

struct route_check {
	/* All owned. */
	const struct tables *tables;
	const struct config *config;
	/* Optional. The balance is judged and healed as it would be without these moves. */
	const struct moved_entries *moved_for_jobs;
	bool *frozen; /* by switch index; optional */
	bool are_adopted, misses_routes, needs_audit;
	bool may_move_shared_cables; /* in interim tables; see routing/aggregation/ */
	/* Optional: the topology for which the same routes were last found to be balanced. */
	const struct topology *balanced_for;
	uint32_t max_link_load; /* of the tables, or 0 if that is not known */
	atomic_bool cancelled;

	enum { CHECK_SKIPPED, CHECK_MEASURED, CHECK_UNSOUND } outcome;
	struct error fault; /* if unsound */
	/*
	 * If this starts with the sequence of an earlier check, the check only takes its next
	 * tables.
	 */
	struct heal_result healed;
	struct tables *next_tables; /* NULL if nothing is to move; healed has the later ones */
	struct routing_state *next_state; /* for those tables; optional */
	double seconds;
};

void route_check_run(struct route_check *check);
/* NULL is allowed. */
void route_check_destroy(struct route_check *check);

#endif
