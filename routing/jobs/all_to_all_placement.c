/*
 * Places all-to-all traffic. Many switches send to each target, and each one's traffic is moved
 * separately, whenever that evens the loads out. A job's goal is the use of a link that it accepts,
 * a little above what the cables force on it. A link is contested if its use exceeds the goal of a
 * job on it, and the difference is its excess.
 */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/jobs/placement.h"

enum {
	PASSES_FOR_NEW_JOBS = 1, /* before a running job's traffic may move */
	MOST_PASSES = 100,
	IDLE_PASSES = 1,
	/*
	 * Extra work if jobs are worse off than before. Even a small job can fill a link with one
	 * flow, and the traffic of other jobs must then leave it.
	 */
	WORK_FOR_WORSE_SHARES = 20000000,
	WORK_PER_PAIR = 100,
	WORK_PER_PORT = 10000,
	MOST_WORK = 300000000,
};

static const float LEAST_GOAL = 1.05F, GOAL_PER_BOUND = 1.015F;
/* A pass counts as progress if it takes the excess down to this share. */
static const float PROGRESS = 0.95F;
/*
 * Links with a small excess wait, so that the worst get the work first. What counts as small
 * shrinks by this factor with each pass, since some of the worst may be beyond help.
 */
static const float SMALL_EXCESS_FACTOR = 0.5F, SMALLEST_EXCESS = 0.004F;
/* If the jobs' mean share has fallen by less, they are not worse off than before. */
static const double NEGLIGIBLE_LOSS = 0.003;

struct contested_link {
	float excess;
	uint32_t slot;
};

struct placement {
	struct flow_search *search;
	struct job_traffic *traffic;
	const struct load_table *links;
	float *goals;	 /* by slot: the lowest goal of the jobs on it; 0 until computed */
	bool *is_fixed;	 /* by switch: a single flow to the present target passes it */
	uint8_t *passes; /* by LID: the last pass that worked on its target */
	uint8_t pass;
	float negligible; /* the excess that this pass leaves alone */
	struct contested_link *contested;
	size_t contested_count, contested_capacity;
};

static float excess_of(const struct placement *placement, uint32_t slot)
{
	float use = placement->links->uses[slot];

	if (use <= LEAST_GOAL)
		return 0;
	if (placement->goals[slot] <= 0)
		placement->goals[slot] =
			load_table_least_goal(placement->links, slot, JOB_ALL_TO_ALL);
	return use - placement->goals[slot];
}

static bool route_is_contested(const struct placement *placement, uint32_t at)
{
	const struct column *column = placement->traffic->column;

	for (; at != column->target; at = column_next(column, at))
		if (excess_of(placement, column_slot(column, at)) > placement->negligible)
			return true;
	return false;
}

static void mark_fixed(struct placement *placement, const struct job_target *target, bool value)
{
	const struct column *column = placement->traffic->column;

	for (uint32_t i = target->first_source; i < target->end_source; i++)
		for (uint32_t at = target->demand->sources[i].at; at != target->at;
		     at = column_next(column, at))
			placement->is_fixed[at] = value;
}

/*
 * Moves a target's all-to-all traffic, but not at switches that its single flows pass. The source
 * of a single flow sends in the all-to-all too, so those switches always have traffic, and a search
 * that starts elsewhere leaves their entries alone as well.
 */
static void relieve_target(struct placement *placement, struct job_target *target)
{
	struct job_traffic *traffic = placement->traffic;
	const struct column *column = traffic->column;

	placement->passes[target->lid] = placement->pass;
	if (!target->is_counted[JOB_ALL_TO_ALL] || !job_target_partner_rate(target))
		return;
	job_traffic_follow(traffic, target, JOB_ALL_TO_ALL);
	placement->search->work += 4 * (uint64_t)column->count;
	mark_fixed(placement, target, true);
	/* The count is read once, since each search appends the switches that it looks at. */
	for (uint32_t i = 1, count = column->count; i < count; i++) {
		uint32_t at = column->order[i];

		if (!placement->is_fixed[at] && traffic->flows[at] &&
		    route_is_contested(placement, at))
			flow_search_improve(placement->search, target, at);
	}
	mark_fixed(placement, target, false);
}

static int compare_excess(const void *left, const void *right)
{
	const struct contested_link *a = left, *b = right;
	int order = COMPARE(b->excess, a->excess);

	return order ? order : COMPARE(a->slot, b->slot);
}

/* Lists the contested links, worst first. Returns the sum of the squares of their excess. */
static float find_contested(struct placement *placement)
{
	float sum = 0;

	placement->contested_count = 0;
	for (uint32_t i = 0; i < placement->links->overloaded_count; i++) {
		uint32_t slot = placement->links->overloaded[i];
		float excess = excess_of(placement, slot);

		if (excess <= 0)
			continue;
		*ARRAY_PUSH(placement->contested, placement->contested_count,
			    placement->contested_capacity) =
			(struct contested_link){ excess, slot };
		sum += excess * excess;
	}
	if (placement->contested)
		qsort(placement->contested, placement->contested_count,
		      sizeof(*placement->contested), compare_excess);
	return sum;
}

static bool loads_link(const struct placement *placement, struct job_target *target, uint32_t slot)
{
	LOAD_FOR_EACH_PART(part, placement->links, slot)
		if (part->owner == job_traffic_owner(target, JOB_ALL_TO_ALL))
			return true;
	return false;
}

static bool has_new_job(const struct placement *placement, uint32_t slot)
{
	LOAD_FOR_EACH_PART(part, placement->links, slot)
		if (part->owner->demand->is_new)
			return true;
	return false;
}

/* The switch's own table tells which targets' traffic may cross the link. */
static void relieve_link(struct placement *placement, uint32_t slot, uint32_t first, uint32_t end)
{
	struct job_traffic *traffic = placement->traffic;
	const uint8_t *row = tables_row(traffic->tables, wiring_switch_of(traffic->wiring, slot));
	uint8_t port = wiring_port_of(traffic->wiring, slot);

	for (const uint8_t *entry = row + first;
	     excess_of(placement, slot) > placement->negligible &&
	     !flow_search_must_stop(placement->search) &&
	     (entry = memchr(entry, port, (size_t)(row + end - entry)));
	     entry++) {
		struct job_target *target = traffic->targets[entry - row];

		placement->search->work += 4;
		if (target && placement->passes[target->lid] != placement->pass &&
		    (target->demand->is_new || placement->pass > PASSES_FOR_NEW_JOBS) &&
		    loads_link(placement, target, slot))
			relieve_target(placement, target);
	}
}

/* Each call starts at another LID, so that limited work does not always go to the same targets. */
static void relieve_contested(struct placement *placement)
{
	uint32_t stride = placement->traffic->tables->stride;
	uint32_t start =
		(uint32_t)((uint64_t)(placement->traffic->searches++ * 2654435761U) * stride >> 32);

	for (size_t i = 0; i < placement->contested_count; i++) {
		if (placement->pass <= PASSES_FOR_NEW_JOBS &&
		    !has_new_job(placement, placement->contested[i].slot))
			continue;
		relieve_link(placement, placement->contested[i].slot, start, stride);
		relieve_link(placement, placement->contested[i].slot, 0, start);
	}
}

static void set_goals(struct job_traffic *traffic)
{
	struct job_bound *bounds =
		job_cuts_find_bounds(traffic->cuts, JOB_ALL_TO_ALL, traffic->demand_count);

	for (size_t job = 0; job < traffic->demand_count; job++)
		traffic->demands[job]->goals[JOB_ALL_TO_ALL] =
			MAX(LEAST_GOAL, GOAL_PER_BOUND * bounds[job].use);
	free(bounds);
}

/* How far the jobs' shares are below their goals, as a mean by server. */
static double find_shortfall(const struct placement *placement)
{
	const struct job_traffic *traffic = placement->traffic;
	float *peaks = xcalloc(traffic->demand_count, sizeof(*peaks));
	double servers = 0, sum = 0;

	for (size_t i = 0; i < placement->contested_count; i++) {
		uint32_t slot = placement->contested[i].slot;

		LOAD_FOR_EACH_PART(part, placement->links, slot) {
			float *peak = &peaks[part->owner->demand->index];

			*peak = MAX(*peak, placement->links->uses[slot]);
		}
	}
	for (size_t job = 0; job < traffic->demand_count; job++) {
		const struct job_demand *demand = traffic->demands[job];
		float goal = demand->goals[JOB_ALL_TO_ALL];

		servers += demand->job->server_count;
		sum += demand->job->server_count * (1.0 / goal - 1.0 / MAX(goal, peaks[job]));
	}
	free(peaks);
	return servers > 0 ? sum / servers : 0;
}

/* Returns the shortfall that is left. */
static double make_passes(struct placement *placement)
{
	struct flow_search *search = placement->search;
	const struct job_traffic *traffic = placement->traffic;
	uint64_t usual_work = search->work + MIN(WORK_PER_PAIR * traffic->change.pairs +
							 WORK_PER_PORT * traffic->change.ports,
						 MOST_WORK);
	float least = INFINITY, small = INFINITY;

	for (unsigned int pass = 1, idle = 0;; pass++) {
		float excess = find_contested(placement);
		double shortfall = find_shortfall(placement);

		idle = excess < least * PROGRESS ? 0 : idle + (small < SMALLEST_EXCESS);
		least = MIN(least, excess);
		search->most_work = usual_work;
		if (shortfall > traffic->shortfall + NEGLIGIBLE_LOSS)
			search->most_work += WORK_FOR_WORSE_SHARES;
		if (!placement->contested_count || pass > MOST_PASSES || idle > IDLE_PASSES ||
		    flow_search_must_stop(search))
			return shortfall;
		placement->pass = (uint8_t)pass;
		if (pass > PASSES_FOR_NEW_JOBS)
			small = SMALL_EXCESS_FACTOR * MIN(small, placement->contested[0].excess);
		placement->negligible = pass > PASSES_FOR_NEW_JOBS ? small : 0;
		search->reach = pass == 1 ? REACH_FIRST_ENTRY :
				idle	  ? REACH_DETOURS :
					    REACH_SHORT_WAYS;
		relieve_contested(placement);
	}
}

void place_all_to_alls(struct flow_search *search)
{
	struct job_traffic *traffic = search->traffic;
	struct placement placement = {
		.search = search,
		.traffic = traffic,
		.links = &traffic->links[JOB_ALL_TO_ALL],
		.goals = xcalloc(traffic->wiring->slot_count, sizeof(float)),
		.is_fixed = xcalloc(traffic->wiring->switch_count, sizeof(bool)),
		.passes = xcalloc(traffic->tables->stride, sizeof(uint8_t)),
	};

	job_traffic_count(traffic, JOB_ALL_TO_ALL);
	set_goals(traffic);
	search->phase = JOB_ALL_TO_ALL;

	double shortfall = make_passes(&placement);

	if (!flow_search_is_interrupted(search))
		traffic->shortfall = shortfall;
	free(placement.goals);
	free(placement.is_fixed);
	free(placement.passes);
	free(placement.contested);
}
