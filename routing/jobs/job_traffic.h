/*
 * What jobs send, and the load that this puts on links. Each job is taken to run two patterns, one
 * at a time. In a ring, each rail of a server sends at line rate to the same rail of the next. In
 * an all-to-all, each port spreads its rate evenly over the job's ports on other servers.
 *
 * Rates are in Mb/s. Only links between switches count, since routes cannot relieve the others.
 */
#ifndef ROUTING_JOBS_JOB_TRAFFIC_H
#define ROUTING_JOBS_JOB_TRAFFIC_H

#include "routing/jobs/job.h"
#include "routing/turns/column.h"

enum job_pattern { JOB_RING, JOB_ALL_TO_ALL, JOB_PATTERNS };

/* A port of a job that is in the fabric, as the destination of flows. */
struct job_target {
	uint32_t job, server;
	uint32_t at, ring_source; /* its switch, and that of the port before it in its ring */
	uint16_t lid;
};

struct job_sender {
	uint32_t at, ports;
};

struct job_demand {
	float line_rate; /* of its fastest port */
	/* Its parts of the traffic's arrays. Targets are in the order of their servers. */
	uint32_t first_target, end_target, first_sender, end_sender;
};

struct job_traffic {
	const struct wiring *wiring;
	const struct tables *tables;
	struct job_demand *demands; /* in the order of the list */
	struct job_target *targets;
	struct job_sender *senders;
	uint32_t target_count;
	float *per_rate;	    /* by slot: 1 / the link's rate */
	float *loads[JOB_PATTERNS]; /* by slot */

	/* The routes to the target in hand, and by switch the rate that each sends on. */
	struct column *column;
	float *flows;
};

/* All is borrowed, and the tables may change. No load is counted yet. */
struct job_traffic *job_traffic_create(const struct wiring *wiring, const struct tables *tables,
				       const struct job_list *jobs);
void job_traffic_destroy(struct job_traffic *traffic);

/* Takes a target in hand. The column's order then has just the switches that its flows pass. */
void job_traffic_follow(struct job_traffic *traffic, const struct job_target *target,
			enum job_pattern pattern);
/* Adds a job's flows to the loads. crossed, which is optional, gets their slots marked. */
void job_traffic_count(struct job_traffic *traffic, size_t job, enum job_pattern pattern,
		       bool *crossed);

/* 1 for a link that is just full. */
static inline float job_traffic_use(const struct job_traffic *traffic, enum job_pattern pattern,
				    uint32_t slot)
{
	return traffic->loads[pattern][slot] * traffic->per_rate[slot];
}

#endif
