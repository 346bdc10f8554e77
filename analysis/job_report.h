/* How jobs and their shares of the line rate are spelt in JSON, by the daemon and by dry runs. */
#ifndef ANALYSIS_JOB_REPORT_H
#define ANALYSIS_JOB_REPORT_H

#include "base/json.h"
#include "routing/jobs/job_shares.h"

/* The names of the JSON members for each phase of a job. */
extern const struct job_keys {
	const char *share, *lowest, *limit, *bound, *cut;
} job_keys[JOB_PHASES];

/* docs/jobs.md lists the members. share is for the topology, or NULL if there are no routes. */
json_t *job_report(const struct job *job, const struct job_share *share,
		   const struct topology *topology);
/* Adds each phase's lowest share to such a report. */
void job_report_add_lowest(json_t *report, const struct job *job, const struct job_share *share);
/* Adds "jobs", with a report for each, and their mean shares and bounds, weighted by servers. */
void job_report_add_all(json_t *report, const struct job_shares *shares);

#endif
