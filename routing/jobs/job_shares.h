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

/* The same for one job of the list. */
struct job_share job_share_measure(const struct tables *tables, const struct job_list *jobs,
				   const struct job *job);

/* Port indices, from first up to but without end. */
struct port_range {
	uint32_t first, end;
};

/* One port, or for number 0 all of the node's. Empty if the topology lacks it. */
struct port_range port_range_of(const struct topology *topology, uint64_t node_guid,
				unsigned int number);

/* Visits once each pair of a job and a range, if the job's flows cross a cable of that range. */
void job_visit_crossings(const struct tables *tables, const struct job_list *jobs,
			 const struct port_range *ranges, size_t range_count,
			 void (*visit)(void *context, const struct job *job, size_t range),
			 void *context);

#endif
