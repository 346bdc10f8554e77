/*
 * Which jobs should share cables, where a cut has more flows than cables. In the table, each place
 * is a cut: its load is a number of flows that each fill a cable, and its capacity is its cables.
 */
#ifndef ROUTING_JOBS_CABLE_SHARING_H
#define ROUTING_JOBS_CABLE_SHARING_H

#include "routing/jobs/load_table.h"

/* By job, allocated: true for jobs with few servers, whose sharing leaves room for the others. */
bool *cable_sharing_choose(const struct load_table *filling, struct job_demand *const *demands,
			   size_t count);
/* No choice loses less than this, in servers times their share of line rate. */
double cable_sharing_least_loss(const struct load_table *filling, struct job_demand *const *demands,
				size_t count);

#endif
