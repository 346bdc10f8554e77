/* Which jobs send traffic over a given cable or through a given node. */
#ifndef ROUTING_JOBS_JOB_CROSSINGS_H
#define ROUTING_JOBS_JOB_CROSSINGS_H

#include "fabric/tables.h"
#include "routing/jobs/job.h"

/*
 * Calls visit once for each job and each of the places that its traffic passes, with the index in
 * places. A place is a port's index, and stands for its cable; port 0 stands for its whole node,
 * and NO_INDEX for nothing. The search starts at the places, so it reads few of a job's routes.
 */
void job_visit_crossings(const struct tables *tables, const struct job_list *jobs,
			 const uint32_t *places, size_t place_count,
			 void (*visit)(void *context, const struct job *job, size_t place),
			 void *context);

#endif
