/* What share of their line rate some tables allow jobs, when all run the same phase at once. */
#ifndef ROUTING_JOBS_JOB_SHARES_H
#define ROUTING_JOBS_JOB_SHARES_H

#include "fabric/tables.h"
#include "routing/jobs/job.h"

struct job_traffic;

struct phase_share {
	/* A job runs at the pace of the busiest link that it crosses; 0 if a route is missing. */
	double share;
	double lowest;	/* since the job began; see job_shares_keep_lowest() */
	uint32_t limit; /* the port that sends on that link; NO_INDEX if none is overloaded */

	/* What the tightest cut allows, if all jobs share its cables evenly; at least the share. */
	double bound;
	uint32_t cut_switch; /* port 0 of one of its switches; NO_INDEX for the whole fabric */
	uint32_t cut_switches, cut_cables; /* 0 if no cut limits the job */
};

struct job_share {
	uint32_t ports; /* of the job, that are in the fabric */
	struct phase_share phases[JOB_PHASES];
};

struct job_shares {
	const struct topology *topology; /* a reference; ports are its indices */
	struct job_list jobs;
	struct job_share *list; /* one for each job */
	/* A lower bound for single flows: the sum over servers of the share of line rate lost. */
	double least_flow_loss;
};

/* Reads the shares from the traffic's loads. It follows only routes that are not yet counted. */
struct job_shares *job_shares_read(struct job_traffic *traffic);
struct job_shares *job_shares_measure(const struct tables *tables, const struct job_list *jobs);
/* NULL is allowed. */
void job_shares_destroy(struct job_shares *shares);

/* Takes over the lowest shares of the jobs that both have. earlier may be NULL. */
void job_shares_keep_lowest(struct job_shares *shares, const struct job_shares *earlier);
/*
 * NULL if shares is NULL or lacks the job. The search begins at *next, which starts at 0 and is
 * advanced, so jobs must be looked up in the order of their list.
 */
const struct job_share *job_shares_find(const struct job_shares *shares, const struct job *job,
					size_t *next);

#endif
