/*
 * Routes for the jobs that are running, as moves within sound tables on one VL. Only entries for
 * the LIDs of jobs change, so traffic to all other hosts keeps its ways. Each entry's general port,
 * the one that it had without jobs, is remembered and put back when its job has ended.
 */
#ifndef ROUTING_JOBS_JOB_ROUTES_H
#define ROUTING_JOBS_JOB_ROUTES_H

#include "routing/engine.h"
#include "routing/jobs/job.h"
#include "routing/jobs/moved_entries.h"

struct job_traffic;
struct routing_state;

struct job_routes_request {
	const struct job_list *jobs;
	struct job_traffic *traffic;	   /* kept between calls, which saves counting it again */
	const struct moved_entries *moved; /* by earlier calls */
	/*
	 * Optional: the tables that earlier calls made, if the state has since got new ones without
	 * routes for jobs. The running jobs then keep the routes that they have in these.
	 */
	const struct tables *replaced;
	const bool *frozen; /* by switch index; optional */
	/* Optional. Either ends the search early, and leaves the rest to the next call. */
	const atomic_bool *cancelled, *hurried;
};

struct job_routes_result {
	const struct moved_entries *moved; /* the caller's reference */
	uint64_t entries_moved;
	size_t entries_left; /* of jobs that have ended, whose general port is no longer safe */
};

/*
 * Gives the state new tables, which are proven, and can be written over its present ones in any
 * order. False if the proof fails; the state must not be used after that.
 */
bool job_routes_update(struct routing_state *state, const struct job_routes_request *request,
		       struct job_routes_result *result);

/*
 * For sound tables without a routing_state. The first returns a reference to a copy with routes for
 * the jobs, and the second to one with the moved entries put back. NULL if jobs can get no routes
 * on these tables: JOB_ROUTES_NEED tells the user why.
 */
const struct tables *job_routes_add(const struct tables *tables,
				    const struct routing_options *options,
				    const struct job_list *jobs);
const struct tables *job_routes_take_out(const struct tables *tables,
					 const struct routing_options *options,
					 const struct moved_entries *moved);

#define JOB_ROUTES_NEED \
	"jobs get routes only in one connected fabric, whose routes are sound on one VL"

#endif
