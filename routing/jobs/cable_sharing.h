/*
 * Chooses the jobs that must share cables, where a cut (see job_cuts.h) has more flows than cables.
 * Each place in the table filling is one direction of a cut. Its load counts the flows that each
 * fill a cable, and its capacity is the number of cables.
 */
#ifndef ROUTING_JOBS_CABLE_SHARING_H
#define ROUTING_JOBS_CABLE_SHARING_H

#include "routing/jobs/load_table.h"

/* By job, allocated: true for jobs with few servers, whose sharing leaves room for the others. */
bool *cable_sharing_choose(const struct load_table *filling, struct job_demand *const *demands,
			   size_t count);
/* A lower bound on the loss of any choice: the sum over servers of the share of line rate lost. */
double cable_sharing_least_loss(const struct load_table *filling, struct job_demand *const *demands,
				size_t count);

#endif
