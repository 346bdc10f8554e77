/*
 * The load that jobs put on the links between switches, under some tables. It lasts from one plan
 * to the next, and counts again only those jobs whose ports or routes have changed. The links of
 * hosts are left out, since no route can relieve them.
 */
#ifndef ROUTING_JOBS_JOB_TRAFFIC_H
#define ROUTING_JOBS_JOB_TRAFFIC_H

#include "routing/jobs/job_cuts.h"
#include "routing/turns/column.h"

enum { LID_BLOCKS = LID_MULTICAST_BASE / LFT_BLOCK_LIDS };

struct job_traffic {
	const struct tables *tables; /* a reference; NULL before the first update */
	struct wiring *wiring;	     /* of their usable topology, to which it holds a reference */
	int64_t assumed_rate;	     /* for ports and links whose rate is unknown */

	struct job_demand **demands; /* in the order of the list of jobs */
	size_t demand_count;
	struct job_target **targets; /* by LID; NULL for one of no job */
	uint64_t lids[LID_BLOCKS];   /* a bit for each LID that has a target */

	/* By slot. Single flows are owned by their targets, and an all-to-all by its job. */
	struct load_table links[JOB_PHASES];
	struct job_cuts *cuts;

	/* Of the jobs that came, went or changed since the last search that finished. */
	struct job_change {
		uint64_t ports, pairs; /* a pair is a port of a job and a switch of that job */
	} change;
	double shortfall; /* how far that search left the all-to-alls below their goals */
	/* The routes between hosts on the busiest link, as they last were without jobs. */
	uint32_t general_peak;
	uint32_t searches; /* a count, from which each search takes another starting LID */

	/* For the target that was followed last: its routes, and what each switch sends it. */
	struct column *column;
	int64_t *flows;
	/* Room for counting: sums by slot, which are 0 between counts, and a list of slots. */
	int64_t *sums;
	uint32_t *summed_slots;
};

struct job_traffic *job_traffic_create(void);
/* NULL is allowed. */
void job_traffic_destroy(struct job_traffic *traffic);

/*
 * Adapts the traffic to other tables and jobs. The loads of new or changed jobs are left uncounted,
 * since a search may be about to move their routes.
 */
void job_traffic_update(struct job_traffic *traffic, const struct tables *tables,
			const struct job_list *jobs);
/* Switches to an equal copy of its tables. Whoever changes that copy must update the loads. */
void job_traffic_use_copy(struct job_traffic *traffic, const struct tables *tables);

/* Fills in column and flows. The column's order has just the switches that the traffic passes. */
void job_traffic_follow(struct job_traffic *traffic, const struct job_target *target,
			enum job_phase phase);
void job_traffic_uncount(struct job_traffic *traffic, struct job_target *target,
			 enum job_phase phase);
/* Counts every target that is not counted. */
void job_traffic_count(struct job_traffic *traffic, enum job_phase phase);

/* Who owns the target's part of a link's load. */
static inline struct job_target *job_traffic_owner(struct job_target *target, enum job_phase phase)
{
	return phase == JOB_FLOWS ? target : target->demand->targets;
}

#endif
