/*
 * The part of each plan that moves routes for jobs, and finds what share of their line rate they
 * get. It is called as routes.c is: begin and commit on the loop, compute on the worker. Without
 * jobs it does nothing.
 */
#ifndef SM_PLAN_JOB_PLANNING_H
#define SM_PLAN_JOB_PLANNING_H

#include "routing/jobs/job_routes.h"
#include "routing/jobs/job_shares.h"

/* Each change of the list of jobs is a new version of it. */
struct job_progress {
	uint64_t wanted, planned, installed;
	bool is_impossible;	   /* the last plan's tables could not be given routes for jobs */
	struct job_shares *shares; /* under the last plan that looked at jobs; or NULL */
};

/* What has become of the routes since the last plan. */
enum job_base {
	JOB_BASE_KEPT,	 /* but for repairs */
	JOB_BASE_HEALED, /* from the tables without the jobs' moves */
	JOB_BASE_FRESH,
};

struct job_plan_input {
	enum job_base base;
	bool answers_fault; /* then the jobs wait for the next plan, and delay nothing */
	bool is_sound;
	const struct tables *last_goal;
	const struct routing_input *routing;
	const bool *frozen;
};

/* Starts zeroed. */
struct job_planning {
	struct job_progress progress;
	struct job_list wanted;
	const struct moved_entries *moved;
	atomic_bool is_hurried; /* a repair is waiting, so the next plan must finish the jobs */
	bool needs_healing;	/* the last plan could not take all of an ended job's moves back */

	struct job_traffic *traffic; /* the worker's; NULL while there are no jobs */
	/* The worker's, from begin to commit. */
	struct job_plan {
		struct job_list jobs;
		uint64_t version;
		enum { JOBS_UNCHANGED, JOBS_DEFERRED, JOBS_PLACED, JOBS_IMPOSSIBLE } outcome;
		bool drops_moved, is_unfinished;
		struct job_routes_result result;
		struct job_shares *shares;
	} plan;
};

void job_planning_clear(struct job_planning *planning);
/* The next plan starts from what the switches hold. */
void job_planning_forget(struct job_planning *planning);
void job_planning_want(struct job_planning *planning, const struct job_list *jobs);

void job_planning_begin(struct job_planning *planning);
/*
 * May replace the reference in tables, and the state, which may be NULL or for other tables. A
 * second call takes the place of the first.
 */
void job_planning_compute(struct job_planning *planning, const struct job_plan_input *input,
			  struct routing_state **state, const struct tables **tables);
/* Returns whether another plan is needed. */
bool job_planning_commit(struct job_planning *planning);

#endif
