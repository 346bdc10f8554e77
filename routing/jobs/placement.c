/*
 * Rings come first, since one shared link halves them. A ring has one flow to each LID, which is
 * therefore free to take any way. Flows on an overloaded link are taken up and laid again, and the
 * link gets dearer with each pass in which it is contested, until some flow gives way.
 *
 * With the rings' entries fixed, the flows of the all-to-alls are then moved switch by switch.
 */
#include "routing/jobs/placement.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/jobs/flow_search.h"

enum {
	PASSES_FOR_NEW_JOBS = 2, /* before a running job's flow may move */
	MOST_RING_PASSES = 60,
	IDLE_RING_PASSES = 8,
	SETTLING_PASSES = 2,
	MOST_ALL_TO_ALL_PASSES = 16,
	MOST_WORK = 300000000, /* links priced: a second or two */
	/* For all-to-alls: at least, and for each pair of a new job's port and one of its switches.
	 */
	LEAST_WORK = 20000000,
	WORK_PER_PAIR = 300,
};

/* The use of a link above which flows are moved off it. */
static const float most_use[JOB_PATTERNS] = { [JOB_RING] = 1.001F, [JOB_ALL_TO_ALL] = 1.05F };
/* What the running jobs could not relieve is left alone, unless it grows by more than this. */
static const float TOLERATED_GROWTH = 1.005F;
static const float MOST_TOLERATED_USE = 1.15F;
static const float SURCHARGE_PER_PASS = 1;
/* A pass counts as progress if it takes the overload down to this share. */
static const float PROGRESS = 0.95F;

struct placement {
	struct job_traffic *traffic;
	struct flow_search search;
	const struct placement_order *order;
	uint64_t most_work;
	float *limits;	 /* by slot: the use above which it is overloaded, in the pattern in hand */
	bool *disturbed; /* by job: one of its rings has moved */
	bool *on_ring;	 /* by switch, for the target in hand */
};

static bool is_contested(const struct placement *placement, uint32_t slot)
{
	const struct flow_search *search = &placement->search;

	return search->touched[slot] &&
	       job_traffic_use(placement->traffic, search->pattern, slot) > placement->limits[slot];
}

static bool route_is_contested(const struct placement *placement, uint32_t at)
{
	const struct column *column = placement->traffic->column;

	for (; at != column->target; at = column_next(column, at))
		if (is_contested(placement, column_slot(column, at)))
			return true;
	return false;
}

/* The sum of what the contested links carry too much. Each gets a surcharge. */
static float review_links(struct placement *placement, float surcharge)
{
	enum job_pattern pattern = placement->search.pattern;
	float overload = 0;

	for (uint32_t slot = 0; slot < placement->traffic->wiring->slot_count; slot++) {
		if (!is_contested(placement, slot))
			continue;
		overload += job_traffic_use(placement->traffic, pattern, slot) -
			    placement->limits[slot];
		placement->search.surcharges[slot] += surcharge;
	}
	return overload;
}

static bool must_stop(const struct placement *placement)
{
	const struct placement_order *order = placement->order;

	return placement->search.work > placement->most_work ||
	       (order->cancelled && *order->cancelled) || (order->hurried && *order->hurried);
}

static void relieve_ring(struct placement *placement, const struct job_target *target)
{
	if (target->ring_source == target->at)
		return;
	job_traffic_follow(placement->traffic, target, JOB_RING);
	if (route_is_contested(placement, target->ring_source))
		placement->disturbed[target->job] |=
			flow_search_improve(&placement->search, target->ring_source);
}

static void mark_ring(struct placement *placement, const struct job_target *target, bool value)
{
	const struct column *column = placement->traffic->column;

	for (uint32_t at = target->ring_source; at != target->at; at = column_next(column, at))
		placement->on_ring[at] = value;
}

static void relieve_all_to_all(struct placement *placement, const struct job_target *target)
{
	struct job_traffic *traffic = placement->traffic;
	const struct column *column = traffic->column;
	float least_flow = traffic->demands[target->job].line_rate * 1e-5F;

	job_traffic_follow(traffic, target, JOB_ALL_TO_ALL);
	mark_ring(placement, target, true);
	/* Searches add to the order those switches that they look at. */
	for (uint32_t i = 1, count = column->count; i < count; i++) {
		uint32_t at = column->order[i];

		if (!placement->on_ring[at] && traffic->flows[at] > least_flow &&
		    route_is_contested(placement, at))
			flow_search_improve(&placement->search, at);
	}
	mark_ring(placement, target, false);
}

static void make_pass(struct placement *placement, unsigned int pass)
{
	struct job_traffic *traffic = placement->traffic;
	bool is_for_new = pass < PASSES_FOR_NEW_JOBS &&
			  placement->order->first_new < placement->order->jobs->count;
	size_t first_job = is_for_new ? placement->order->first_new : 0;

	/* The newest first, so that those that were running are the last to be disturbed. */
	for (uint32_t i = traffic->target_count;
	     i-- > traffic->demands[first_job].first_target && !must_stop(placement);)
		if (placement->search.pattern == JOB_RING)
			relieve_ring(placement, &traffic->targets[i]);
		else
			relieve_all_to_all(placement, &traffic->targets[i]);
}

static void begin_pattern(struct placement *placement, enum job_pattern pattern)
{
	const struct placement_order *order = placement->order;
	struct flow_search *search = &placement->search;
	struct job_traffic *traffic = placement->traffic;

	search->pattern = pattern;
	memset(search->touched, 0, traffic->wiring->slot_count);
	for (size_t job = 0; job < order->first_new; job++)
		job_traffic_count(traffic, job, pattern,
				  placement->disturbed[job] ? search->touched : NULL);
	for (uint32_t slot = 0; slot < traffic->wiring->slot_count; slot++) {
		float tolerated = job_traffic_use(traffic, pattern, slot) * TOLERATED_GROWTH;

		if (pattern == JOB_RING || tolerated > MOST_TOLERATED_USE)
			tolerated = 0;
		placement->limits[slot] = MAX(most_use[pattern], tolerated);
	}
	for (size_t job = order->first_new; job < order->jobs->count; job++)
		job_traffic_count(traffic, job, pattern, search->touched);
}

static uint64_t work_for_new_jobs(const struct placement *placement)
{
	uint64_t work = LEAST_WORK;

	for (size_t job = placement->order->first_new; job < placement->order->jobs->count; job++) {
		const struct job_demand *demand = &placement->traffic->demands[job];

		work += (uint64_t)WORK_PER_PAIR * (demand->end_target - demand->first_target) *
			(demand->end_sender - demand->first_sender);
	}
	return placement->order->first_new ? MIN(work, MOST_WORK) : MOST_WORK;
}

/* Makes only moves that gain. Where links must be shared, surcharges would keep that uneven. */
static void settle_rings(struct placement *placement)
{
	memset(placement->search.surcharges, 0,
	       placement->traffic->wiring->slot_count * sizeof(float));
	for (unsigned int pass = 0; pass < SETTLING_PASSES && review_links(placement, 0) > 0;
	     pass++)
		make_pass(placement, PASSES_FOR_NEW_JOBS);
}

static void place_rings(struct placement *placement)
{
	struct flow_search *search = &placement->search;
	float least = INFINITY;

	begin_pattern(placement, JOB_RING);
	search->freedom = CHANGE_WITHOUT_FLOW;
	for (unsigned int pass = 0, idle = 0; pass < MOST_RING_PASSES && idle < IDLE_RING_PASSES;
	     pass++) {
		float overload = review_links(placement, pass ? SURCHARGE_PER_PASS : 0);

		if (overload <= 0)
			return;
		idle = overload < least * PROGRESS ? 0 : idle + 1;
		least = MIN(least, overload);
		make_pass(placement, pass);
	}
	settle_rings(placement);
}

static void place_all_to_alls(struct placement *placement)
{
	float before = INFINITY;

	begin_pattern(placement, JOB_ALL_TO_ALL);
	placement->most_work = placement->search.work + work_for_new_jobs(placement);
	for (unsigned int pass = 0; pass < MOST_ALL_TO_ALL_PASSES; pass++) {
		float overload = review_links(placement, 0);

		if (overload <= 0 ||
		    (pass > PASSES_FOR_NEW_JOBS + 1 && overload > before * PROGRESS))
			return;
		before = overload;
		/* Most flows find room by changing one entry, which is far quicker to look for. */
		placement->search.freedom = pass ? CHANGE_WITHOUT_FLOW : CHANGE_NO_OTHER;
		make_pass(placement, pass);
	}
}

void placement_run(struct entry_mover *mover, const struct placement_order *order)
{
	const struct job_list *jobs = order->jobs;

	if (!jobs->count || (order->first_new == jobs->count && !order->some_ended))
		return;

	struct job_traffic *traffic = job_traffic_create(mover->state->wiring, mover->tables, jobs);
	struct placement placement = {
		.traffic = traffic,
		.search = flow_search_create(traffic, mover),
		.order = order,
		.most_work = MOST_WORK,
		.limits = xcalloc(traffic->wiring->slot_count, sizeof(float)),
		.disturbed = xcalloc(jobs->count, sizeof(bool)),
		.on_ring = xcalloc(traffic->wiring->switch_count, sizeof(bool)),
	};

	place_rings(&placement);
	if (order->some_ended) {
		memset(placement.search.touched, true, traffic->wiring->slot_count);
		settle_rings(&placement);
	}
	if (order->first_new < jobs->count || memchr(placement.disturbed, true, jobs->count))
		place_all_to_alls(&placement);
	flow_search_clear(&placement.search);
	job_traffic_destroy(traffic);
	free(placement.limits);
	free(placement.disturbed);
	free(placement.on_ring);
}
