/*
 * Bounds on the rate that jobs can get, whatever the routes. A cut is a set of switches: each
 * single one and, on a tree, each pod. Traffic into or out of it has to cross the cables that leave
 * it. On other fabrics the whole fabric is one more cut, in which traffic needs a cable for each
 * hop of its shortest way.
 */
#ifndef ROUTING_JOBS_JOB_CUTS_H
#define ROUTING_JOBS_JOB_CUTS_H

#include "routing/graph/wiring.h"
#include "routing/jobs/load_table.h"

struct job_cuts;

/* per_rate, by slot, is 1 / the link's rate. Nothing is kept of either argument. */
struct job_cuts *job_cuts_create(const struct wiring *wiring, const float *per_rate);
void job_cuts_destroy(struct job_cuts *cuts);

void job_cuts_add(struct job_cuts *cuts, const struct wiring *wiring, struct job_demand *demand);
void job_cuts_remove(struct job_cuts *cuts, struct job_demand *demand);

/* The tightest cut that a job crosses. */
struct job_bound {
	/* Load / capacity of its busiest cable at the most even spread; 1 if none is overloaded. */
	float use;
	uint32_t first_switch; /* NO_INDEX for the whole fabric */
	uint32_t switch_count, cables;
};

/* One for each job, by the index of its demand. Allocated. */
struct job_bound *job_cuts_find_bounds(const struct job_cuts *cuts, enum job_phase phase,
				       size_t job_count);

/*
 * Sets each job's goal for single flows. Where a cut has more flows than cables, jobs with as few
 * servers as can be found get a goal that lets them share, so that the others need not.
 */
void job_cuts_set_flow_goals(const struct job_cuts *cuts, struct job_demand *const *demands,
			     size_t count);
/* A lower bound for single flows: the sum over servers of the share of line rate lost. */
double job_cuts_least_loss(const struct job_cuts *cuts, struct job_demand *const *demands,
			   size_t count);

#endif
