/*
 * A job as it stands in one topology: the switches and LIDs of its ports, and what each port
 * receives from where. Rates are whole numbers of kb/s, so that sums of them are exact.
 */
#ifndef ROUTING_JOBS_JOB_DEMAND_H
#define ROUTING_JOBS_JOB_DEMAND_H

#include "routing/jobs/job.h"

/* A port of the job that is in the fabric, as the destination of traffic. */
struct job_target {
	struct job_demand *demand;
	uint32_t at;			     /* its switch */
	uint32_t first_sibling, end_sibling; /* the targets of its server, itself included */
	uint32_t first_source, end_source;
	uint16_t lid;
	bool is_counted[JOB_PHASES]; /* in the loads of a job_traffic */
};

/* Where a single flow enters the fabric. */
struct job_source {
	uint32_t at;
	int64_t rate;
};

/* A switch with ports of the job, all of which send in the all-to-all. */
struct job_sender {
	uint32_t at, ports;
};

struct job_demand {
	const struct job *job; /* a reference */
	int64_t line_rate;     /* of its fastest port */
	struct job_target *targets;
	struct job_source *sources;
	struct job_sender *senders;
	uint32_t target_count, source_count, sender_count;

	/* The rest is kept by the job_traffic that holds it. */
	uint32_t index;			/* in its list */
	bool is_new;			/* no search for its routes has finished yet */
	bool has_uncounted[JOB_PHASES]; /* some target is not counted */
	int64_t lost[JOB_PHASES];	/* the rate that no route delivers */
	int64_t volumes[JOB_PHASES];	/* the sum of rate times fewest hops; 0 on a tree */
	float goals[JOB_PHASES];	/* the use of a link that a search accepts for this job */
};

/* assumed_rate stands in if the topology knows the rate of none of the ports. */
struct job_demand *job_demand_create(const struct job *job, const struct topology *topology,
				     int64_t assumed_rate);
void job_demand_destroy(struct job_demand *demand);
/* For two demands of one job: whether its ports have the same switches, LIDs and rate. */
bool job_demand_is_same(const struct job_demand *one, const struct job_demand *other);

/* 0 if it is unknown. */
static inline int64_t job_rate_of_port(const struct port *port)
{
	return (int64_t)link_rate_mbps(port->lanes, port->speed) * 1000;
}

/* The ports on other servers, which send to the target in the all-to-all. */
static inline uint32_t job_target_partners(const struct job_target *target)
{
	return target->demand->job->pattern.has_phase[JOB_ALL_TO_ALL] ?
		       target->demand->target_count -
			       (target->end_sibling - target->first_sibling) :
		       0;
}

/* The rate at which each partner sends to the target in the all-to-all. */
static inline int64_t job_target_partner_rate(const struct job_target *target)
{
	uint32_t partners = job_target_partners(target);

	return partners ? target->demand->line_rate / partners : 0;
}

#endif
