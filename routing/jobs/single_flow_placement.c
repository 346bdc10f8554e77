/*
 * Places single flows. A ring has one flow to each LID, which is therefore free to take any way.
 * Each job has a goal: the use of a link that it accepts. A link whose use exceeds the goal of a
 * job on it is contested. Its flows are routed again, and its price rises with each pass, until
 * some flow leaves it.
 *
 * The first goals are the best that the cables allow. If those are out of reach, the jobs start
 * from what they have, and their goals are lowered step by step. Every attempt ends at the best
 * state that it has passed, so the search never leaves the jobs worse off.
 */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/jobs/placement.h"

enum {
	PASSES_FOR_NEW_JOBS = 2, /* before a running job's flow may move */
	/* An attempt fails after so many passes without progress: more if they are quick ones. */
	FEWEST_IDLE_PASSES = 6,
	MOST_IDLE_PASSES = 100,
	IDLE_LINK_VISITS = 1000,
	BASE_WORK = 3000000,
	WORK_PER_PORT = 100000,
	MOST_WORK = 300000000,
	WORK_PER_TARGET = 64,
};

/* A pass counts as progress if it takes the excess down to this share. */
static const float PROGRESS = 0.95F;
/* In servers: what one flow too many on a link costs, besides the share that jobs lose by it. */
static const double OVERLOAD_COST = 1e-3;

/* A mean share that is so near to its bound is not worth more work. */
static const double NEAR_BOUND = 0.02;

struct placement {
	struct flow_search *search;
	struct job_traffic *traffic;
	const struct load_table *links;
	struct load_peak *peaks; /* by job, as update_peaks() last found them */
	float *best_goals;	 /* by job: what the cables allow */
	uint32_t *contested, contested_count;
	struct job_target **owners; /* of the link that is being relieved */
	size_t owner_count, owner_capacity;
	double least_cost;
	size_t moves_at_least_cost;
};

static float excess_of(const struct placement *placement, uint32_t slot)
{
	float use = placement->links->uses[slot];
	float goal = use > FULL_USE ? load_table_least_goal(placement->links, slot, JOB_FLOWS) : 1;

	return use > goal * FULL_USE ? use - goal : 0;
}

/* Lists the contested links, and returns their excess. */
static float find_contested(struct placement *placement)
{
	float sum = 0;

	placement->contested_count = 0;
	for (uint32_t i = 0; i < placement->links->overloaded_count; i++) {
		uint32_t slot = placement->links->overloaded[i];
		float excess = excess_of(placement, slot);

		if (excess > 0)
			placement->contested[placement->contested_count++] = slot;
		sum += excess;
	}
	return sum;
}

static double loss_at(const struct job_demand *demand, float use)
{
	return demand->job->server_count * (1 - 1.0 / use);
}

/* Finds the peaks, and remembers the state if it is the best so far. */
static void update_peaks(struct placement *placement)
{
	const struct job_traffic *traffic = placement->traffic;
	const struct load_table *links = placement->links;
	double cost = 0;

	load_table_find_peaks(links, placement->peaks, traffic->demand_count);
	for (size_t job = 0; job < traffic->demand_count; job++)
		cost += loss_at(traffic->demands[job], placement->peaks[job].use);
	for (uint32_t i = 0; i < links->overloaded_count; i++)
		cost += OVERLOAD_COST * (links->uses[links->overloaded[i]] - 1);
	placement->search->work += traffic->demand_count + 4 * (uint64_t)links->overloaded_count;
	if (cost > placement->least_cost - OVERLOAD_COST / 100)
		return;
	placement->least_cost = cost;
	placement->moves_at_least_cost = placement->search->made_count;
}

static bool route_crosses(const struct column *column, uint32_t at, uint32_t slot)
{
	for (; at != column->target; at = column_next(column, at))
		if (column_slot(column, at) == slot)
			return true;
	return false;
}

static void move_flows_off(struct placement *placement, struct job_target *target, uint32_t slot)
{
	struct job_traffic *traffic = placement->traffic;

	/* The entries that are about to change carry the all-to-all too. */
	job_traffic_uncount(traffic, target, JOB_ALL_TO_ALL);
	job_traffic_follow(traffic, target, JOB_FLOWS);
	placement->search->work += WORK_PER_TARGET;
	for (uint32_t i = target->first_source; i < target->end_source; i++) {
		uint32_t at = target->demand->sources[i].at;

		if (route_crosses(traffic->column, at, slot) && excess_of(placement, slot) > 0)
			flow_search_improve(placement->search, target, at);
	}
}

static void relieve_link(struct placement *placement, uint32_t slot, bool new_jobs_only)
{
	placement->owner_count = 0;
	LOAD_FOR_EACH_PART(part, placement->links, slot)
		if (!new_jobs_only || part->owner->demand->is_new)
			*ARRAY_PUSH(placement->owners, placement->owner_count,
				    placement->owner_capacity) = part->owner;
	for (size_t i = 0; i < placement->owner_count && excess_of(placement, slot) > 0; i++)
		move_flows_off(placement, placement->owners[i], slot);
}

static void make_pass(struct placement *placement, unsigned int pass)
{
	for (uint32_t i = 0; pass && i < placement->contested_count; i++)
		placement->search->surcharges[placement->contested[i]] += 1;
	for (uint32_t i = 0;
	     i < placement->contested_count && !flow_search_must_stop(placement->search); i++)
		relieve_link(placement, placement->contested[i], pass < PASSES_FOR_NEW_JOBS);
	update_peaks(placement);
}

/* Tries to meet the goals, and returns whether it could. */
static bool attempt(struct placement *placement)
{
	struct flow_search *search = placement->search;
	unsigned int pass = 0, idle = 0;
	float excess, least = INFINITY;

	while ((excess = find_contested(placement)) > 0 && !flow_search_must_stop(search)) {
		idle = excess < least * PROGRESS ? 0 : idle + 1;
		least = idle ? least : excess;
		if (idle > MOST_IDLE_PASSES ||
		    (idle > FEWEST_IDLE_PASSES &&
		     idle * placement->contested_count > IDLE_LINK_VISITS))
			break;
		make_pass(placement, pass++);
	}
	if (!pass)
		return excess <= 0;
	memset(search->surcharges, 0, placement->links->size * sizeof(*search->surcharges));
	search->work += placement->links->size / 16;
	flow_search_take_back(search, placement->moves_at_least_cost);
	update_peaks(placement);
	return excess <= 0;
}

/* A job's peak with one flow less on its busiest links, unless the cables allow no such gain. */
static float next_goal(const struct placement *placement, size_t job)
{
	const struct job_demand *demand = placement->traffic->demands[job];
	struct load_peak peak = placement->peaks[job];
	float lightest = INFINITY;

	if (peak.use <= placement->best_goals[job] * FULL_USE)
		return peak.use;
	LOAD_FOR_EACH_PART(part, placement->links, peak.place)
		if (part->owner->demand == demand)
			lightest = MIN(lightest, (float)part->amount);
	return MAX(placement->best_goals[job],
		   peak.use - lightest * placement->links->per_capacity[peak.place]);
}

/* Lowers the goals of all the worst-off jobs by one flow. Returns whether that helped. */
static bool improve_worst_jobs(struct placement *placement)
{
	const struct job_traffic *traffic = placement->traffic;
	double cost = placement->least_cost;
	float ceiling = 0;

	for (size_t job = 0; job < traffic->demand_count; job++)
		if (next_goal(placement, job) < placement->peaks[job].use)
			ceiling = MAX(ceiling, next_goal(placement, job));
	if (ceiling <= FULL_USE)
		return false;
	for (size_t job = 0; job < traffic->demand_count; job++)
		traffic->demands[job]->goals[JOB_FLOWS] =
			MAX(placement->best_goals[job], MIN(placement->peaks[job].use, ceiling));
	return attempt(placement) && placement->least_cost < cost;
}

static double gain_of_next_goal(const struct placement *placement, size_t job)
{
	const struct job_demand *demand = placement->traffic->demands[job];

	return loss_at(demand, placement->peaks[job].use) -
	       loss_at(demand, next_goal(placement, job));
}

static int compare_sizes(const void *left, const void *right)
{
	const struct job_demand *a = *(struct job_demand *const *)left;
	const struct job_demand *b = *(struct job_demand *const *)right;

	return a->job->server_count != b->job->server_count ?
		       COMPARE(a->job->server_count, b->job->server_count) :
		       COMPARE(a->index, b->index);
}

/*
 * Tries to take one flow off a job's busiest links. Small jobs may get one more on theirs, if
 * together they lose less than it gains. Returns whether the job has reached that goal.
 */
static bool improve_job(struct placement *placement, size_t job, struct job_demand **by_size)
{
	const struct job_traffic *traffic = placement->traffic;
	double spare = gain_of_next_goal(placement, job) * 0.9;
	float goal = next_goal(placement, job);

	for (size_t i = 0; i < traffic->demand_count; i++) {
		float use = placement->peaks[by_size[i]->index].use;

		spare -= loss_at(by_size[i], use + 1) - loss_at(by_size[i], use);
		by_size[i]->goals[JOB_FLOWS] = spare > 0 ? use + 1 : use;
	}
	traffic->demands[job]->goals[JOB_FLOWS] = goal;
	attempt(placement);
	return placement->peaks[job].use <= goal * FULL_USE;
}

/* Improves the job that has the most to gain, again and again, until each has failed once. */
static void improve_jobs_in_turn(struct placement *placement)
{
	size_t count = placement->traffic->demand_count;
	struct job_demand **by_size =
		xmemdup(placement->traffic->demands, count * sizeof(*by_size));
	bool *has_failed = xcalloc(count, sizeof(*has_failed));

	qsort(by_size, count, sizeof(*by_size), compare_sizes);
	while (!flow_search_must_stop(placement->search)) {
		size_t best = count;
		double most = 0;

		for (size_t job = 0; job < count; job++) {
			double gain = has_failed[job] ? 0 : gain_of_next_goal(placement, job);

			best = gain > most ? job : best;
			most = MAX(most, gain);
		}
		if (best == count)
			break;
		placement->search->work += 16 * count;
		has_failed[best] = !improve_job(placement, best, by_size);
	}
	free(by_size);
	free(has_failed);
}

static bool is_far_from_bound(const struct placement *placement)
{
	const struct job_traffic *traffic = placement->traffic;
	double least = job_cuts_least_loss(traffic->cuts, traffic->demands, traffic->demand_count);
	double servers = 0;

	for (size_t job = 0; job < traffic->demand_count; job++)
		servers += traffic->demands[job]->job->server_count;
	return least > 0 && placement->least_cost > least + NEAR_BOUND * servers;
}

void place_single_flows(struct flow_search *search)
{
	struct job_traffic *traffic = search->traffic;
	uint64_t work = MIN(BASE_WORK + WORK_PER_PORT * traffic->change.ports, MOST_WORK);

	job_traffic_count(traffic, JOB_FLOWS);
	if (!traffic->links[JOB_FLOWS].overloaded_count)
		return;

	struct placement placement = {
		.search = search,
		.traffic = traffic,
		.links = &traffic->links[JOB_FLOWS],
		.peaks = xcalloc(traffic->demand_count, sizeof(struct load_peak)),
		.best_goals = xcalloc(traffic->demand_count, sizeof(float)),
		.contested = xreallocarray(NULL, traffic->wiring->slot_count, sizeof(uint32_t)),
		.least_cost = INFINITY,
	};

	search->phase = JOB_FLOWS;
	search->reach = REACH_DETOURS;
	job_cuts_set_flow_goals(traffic->cuts, traffic->demands, traffic->demand_count);
	for (size_t job = 0; job < traffic->demand_count; job++)
		placement.best_goals[job] = traffic->demands[job]->goals[JOB_FLOWS];
	update_peaks(&placement);
	search->most_work = search->work + work / 2;

	bool has_met_goals = attempt(&placement);

	search->most_work += work / 2;
	while (!has_met_goals && improve_worst_jobs(&placement))
		;
	if (!has_met_goals)
		improve_jobs_in_turn(&placement);
	/*
	 * A job that was chosen to share may be spared if small jobs put three or more flows on one
	 * cable.
	 */
	if (is_far_from_bound(&placement)) {
		for (size_t job = 0; job < traffic->demand_count; job++)
			placement.best_goals[job] = 1;
		improve_jobs_in_turn(&placement);
	}
	free(placement.peaks);
	free(placement.best_goals);
	free(placement.contested);
	free(placement.owners);
}
