/* Routes for jobs in the commands that route a dump. */
#ifndef CLI_COMMON_JOB_ROUTING_H
#define CLI_COMMON_JOB_ROUTING_H

#include "routing/jobs/job.h"
#include "routing/routing.h"

/* Gives the result tables with routes for the jobs, if there are any, or logs why it cannot. */
void job_routing_apply(const struct job_list *jobs, const struct routing_input *input,
		       struct routing_result *result);

#endif
