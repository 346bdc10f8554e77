/* Jobs as a scheduler would start and end them, and a plain judge of what they get. */
#ifndef TESTS_SUPPORT_JOB_MIX_H
#define TESTS_SUPPORT_JOB_MIX_H

#include "base/rng.h"
#include "fabric/tables.h"
#include "routing/jobs/job.h"

/* Each host port is a server. Jobs have 2 of them, or any power of 2 up to a quarter of all. */
struct job_mix {
	struct rng rng;
	bool is_scattered; /* a job takes random free hosts instead of the first ones */
	struct job_list jobs;
	unsigned int started;
};

/* Starts a job, after ending random ones until it fits. */
void job_mix_step(struct job_mix *mix, const struct topology *topology);

/* Shares of line rate, averaged over the jobs by their size. All links count as equally fast. */
struct job_figures {
	double ring, all_to_all;
};

/* It walks every flow, and shares no code with the routing. */
struct job_figures job_mix_judge(const struct job_list *jobs, const struct tables *tables);

/*
 * The mean share of line rate of flows from or to hosts outside the jobs, in random permutations of
 * all hosts. Each flow gets an even part of the busiest link that it crosses.
 */
double job_mix_judge_others(const struct job_list *jobs, const struct tables *tables);

#endif
