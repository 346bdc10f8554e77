/* What share of their line rate any tables allow jobs, when all run the same pattern at once. */
#ifndef ROUTING_JOBS_JOB_SHARES_H
#define ROUTING_JOBS_JOB_SHARES_H

#include "routing/jobs/job_traffic.h"

struct job_share {
	uint32_t ports; /* of the job, that are in the fabric */
	/* A job runs at the pace of the busiest link that it crosses; 0 if a route is missing. */
	double shares[JOB_PATTERNS];
	uint32_t limits[JOB_PATTERNS]; /* the port that sends on that link; NO_INDEX if none limits
					*/
};

/* One for each job, allocated. */
struct job_share *job_shares_measure(const struct tables *tables, const struct job_list *jobs);

/* By port index, allocated: both ends of every cable that a job's flows cross. */
bool *job_crossed_ports(const struct wiring *wiring, const struct tables *tables,
			const struct job *job);

#endif
