/* Traffic within jobs: each runs the pattern among its own ports, and has a result of its own. */
#ifndef TRAFFIC_JOBS_H
#define TRAFFIC_JOBS_H

#include "traffic/workload.h"

/* Hosts are ranked job by job and server by server, so a job or a server is a range of ranks. */
struct job_member {
	uint32_t job, rail;
	uint32_t job_first, job_end, server_first, server_end;
};

/* The ports of all jobs that are hosts with a LID, by rank. Also fills in the traffic's members. */
uint32_t *jobs_rank_ports(struct traffic *traffic, uint32_t *count);

/* Sets who sends, and to whom first. Fails for a pattern that jobs do not have. */
int jobs_prepare(const struct traffic *traffic, struct workload *workload, struct error *error);
/* The rank after another in a member's job, going round, and passing over the member's server. */
uint32_t jobs_next_partner(const struct job_member *member, uint32_t rank);

/* One for each job, allocated. */
struct job_result *jobs_read_results(const struct traffic *traffic);

#endif
