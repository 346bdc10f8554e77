/* How a job and its share of the line rate are spelt in JSON, by the daemon and by dry runs. */
#ifndef ANALYSIS_JOB_REPORT_H
#define ANALYSIS_JOB_REPORT_H

#include "base/json.h"
#include "routing/jobs/job_shares.h"

/*
 * name, servers, ports and ports_missing; ring_bandwidth and all_to_all_bandwidth; and ring_limit
 * and all_to_all_limit, each a port or null. share is for the topology, or NULL if there are no
 * routes, which makes all but the first three null.
 */
json_t *job_report(const struct job *job, const struct job_share *share,
		   const struct topology *topology);

#endif
