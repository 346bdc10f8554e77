#include "routing/jobs/job_cuts.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/jobs/cable_sharing.h"
#include "routing/repair/tree_turns.h"

enum { MOST_LEVELS = 4 };
/* The tables have a place for each cut and direction. */
enum { OUTWARD, INWARD, DIRECTIONS };

struct cut {
	uint32_t first_switch, switch_count, cables;
	float capacity, fastest_cable;
	uint32_t ports; /* of the job that is being counted */
};

struct job_cuts {
	uint32_t *levels[MOST_LEVELS]; /* by switch: its cut, or NO_INDEX */
	unsigned int level_count;
	struct cut *list;
	size_t count, capacity;
	uint32_t whole; /* the cut that stands for the whole fabric, or NO_INDEX on a tree */
	struct load_table rates[JOB_PHASES];
	/* Counts of the flows that fill a cable on their own, and so cannot share one unharmed. */
	struct load_table filling;
};

static uint32_t add_cut(struct job_cuts *cuts, uint32_t first_switch)
{
	ARRAY_PUSH(cuts->list, cuts->count, cuts->capacity)->first_switch = first_switch;
	return (uint32_t)cuts->count - 1;
}

static void add_cable(struct cut *cut, float per_rate)
{
	cut->cables++;
	cut->capacity += 1 / per_rate;
	cut->fastest_cable = MAX(cut->fastest_cable, 1 / per_rate);
}

/*
 * Adds a cut for each connected set of switches at this depth or deeper. Without depths, it adds
 * one for each switch.
 */
static void add_level(struct job_cuts *cuts, const struct wiring *wiring, const float *per_rate,
		      const uint16_t *depths, unsigned int depth)
{
	size_t bytes = wiring->switch_count * sizeof(uint32_t);
	uint32_t *cut_of = memset(xmalloc(bytes), 0xff, bytes), *queue = xmalloc(bytes);

	for (uint32_t first = 0; first < wiring->switch_count; first++) {
		if (cut_of[first] != NO_INDEX || (depths && depths[first] < depth))
			continue;
		cut_of[first] = add_cut(cuts, first);

		struct cut *cut = &cuts->list[cut_of[first]];

		queue[cut->switch_count++] = first;
		for (uint32_t head = 0; head < cut->switch_count; head++) {
			WIRING_FOR_EACH_CABLE(slot, wiring, queue[head]) {
				uint32_t next = wiring->neighbours[slot];

				if (!depths || depths[next] < depth) {
					add_cable(cut, per_rate[slot]);
				} else if (cut_of[next] == NO_INDEX) {
					cut_of[next] = cut_of[first];
					queue[cut->switch_count++] = next;
				}
			}
		}
	}
	cuts->levels[cuts->level_count++] = cut_of;
	free(queue);
}

static void add_whole(struct job_cuts *cuts, const struct wiring *wiring, const float *per_rate)
{
	cuts->whole = add_cut(cuts, NO_INDEX);

	struct cut *cut = &cuts->list[cuts->whole];

	cut->switch_count = wiring->switch_count;
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
		if (wiring->neighbours[slot] != NO_INDEX)
			add_cable(cut, per_rate[slot]);
	/* Each was seen from both ends, and carries traffic both ways. */
	cut->cables /= 2;
}

static void create_tables(struct job_cuts *cuts)
{
	uint32_t size = (uint32_t)cuts->count * DIRECTIONS;

	cuts->filling = load_table_create(size);
	for (int phase = 0; phase < JOB_PHASES; phase++)
		cuts->rates[phase] = load_table_create(size);
	for (uint32_t place = 0; place < size; place++) {
		const struct cut *cut = &cuts->list[place / DIRECTIONS];

		if (!cut->cables)
			continue;
		cuts->filling.per_capacity[place] = 1 / (float)cut->cables;
		for (int phase = 0; phase < JOB_PHASES; phase++)
			cuts->rates[phase].per_capacity[place] = 1 / cut->capacity;
	}
}

struct job_cuts *job_cuts_create(const struct wiring *wiring, const float *per_rate)
{
	struct job_cuts *cuts = xcalloc(1, sizeof(*cuts));
	struct routing_options options = { .threads = 1 };
	uint16_t *depths = wiring->component_count == 1 ?
				   tree_depths_find(&(struct routing_input){
					   wiring->topology, &options, NULL, NULL }) :
				   NULL;
	unsigned int deepest = 0;

	cuts->whole = NO_INDEX;
	add_level(cuts, wiring, per_rate, NULL, 0);
	for (uint32_t at = 0; depths && at < wiring->switch_count; at++)
		deepest = MAX(deepest, depths[at]);
	for (unsigned int depth = 1; depth < MIN(deepest, MOST_LEVELS); depth++)
		add_level(cuts, wiring, per_rate, depths, depth);
	if (!depths && wiring->component_count == 1)
		add_whole(cuts, wiring, per_rate);
	create_tables(cuts);
	free(depths);
	return cuts;
}

void job_cuts_destroy(struct job_cuts *cuts)
{
	for (unsigned int level = 0; level < cuts->level_count; level++)
		free(cuts->levels[level]);
	for (int phase = 0; phase < JOB_PHASES; phase++)
		load_table_clear(&cuts->rates[phase]);
	load_table_clear(&cuts->filling);
	free(cuts->list);
	free(cuts);
}

static void count_flow(struct job_cuts *cuts, struct job_demand *demand, uint32_t cut,
		       unsigned int direction, int64_t rate)
{
	if (cut == NO_INDEX)
		return;

	uint32_t place = cut * DIRECTIONS + direction;

	load_table_add(&cuts->rates[JOB_FLOWS], place, demand->targets, rate);
	if ((float)llabs(rate) * FULL_USE >= cuts->list[cut].fastest_cable)
		load_table_add(&cuts->filling, place, demand->targets, rate > 0 ? 1 : -1);
}

/* An all-to-all sends as much out of a cut as into it, so one direction is enough. */
static void count_all_to_all(struct job_cuts *cuts, const uint32_t *cut_of,
			     const struct job_target *target, int sign)
{
	struct job_demand *demand = target->demand;
	uint32_t cut = cut_of[target->at];

	if (cut == NO_INDEX || !job_target_partners(target))
		return;

	int64_t outside = (int64_t)job_target_partners(target) - cuts->list[cut].ports;

	for (uint32_t i = target->first_sibling; i < target->end_sibling; i++)
		outside += cut_of[demand->targets[i].at] == cut;
	load_table_add(&cuts->rates[JOB_ALL_TO_ALL], cut * DIRECTIONS + INWARD, demand->targets,
		       sign * outside * job_target_partner_rate(target));
}

static void count_level(struct job_cuts *cuts, const uint32_t *cut_of, struct job_demand *demand,
			int sign)
{
	const struct job_target *end = demand->targets + demand->target_count;

	for (const struct job_target *target = demand->targets; target < end; target++)
		if (cut_of[target->at] != NO_INDEX)
			cuts->list[cut_of[target->at]].ports++;
	for (const struct job_target *target = demand->targets; target < end; target++) {
		count_all_to_all(cuts, cut_of, target, sign);
		for (uint32_t i = target->first_source; i < target->end_source; i++) {
			const struct job_source *source = &demand->sources[i];

			if (cut_of[source->at] == cut_of[target->at])
				continue;
			count_flow(cuts, demand, cut_of[source->at], OUTWARD, sign * source->rate);
			count_flow(cuts, demand, cut_of[target->at], INWARD, sign * source->rate);
		}
	}
	for (const struct job_target *target = demand->targets; target < end; target++)
		if (cut_of[target->at] != NO_INDEX)
			cuts->list[cut_of[target->at]].ports = 0;
}

static void count_job(struct job_cuts *cuts, struct job_demand *demand, int sign)
{
	for (unsigned int level = 0; level < cuts->level_count; level++)
		count_level(cuts, cuts->levels[level], demand, sign);
	for (int phase = 0; cuts->whole != NO_INDEX && phase < JOB_PHASES; phase++)
		load_table_add(&cuts->rates[phase], cuts->whole * DIRECTIONS, demand->targets,
			       sign * demand->volumes[phase]);
}

static void add_volumes(const struct job_target *target, const uint32_t *distances)
{
	struct job_demand *demand = target->demand;
	int64_t hops = 0;

	for (uint32_t i = target->first_source; i < target->end_source; i++)
		demand->volumes[JOB_FLOWS] +=
			demand->sources[i].rate * distances[demand->sources[i].at];
	for (uint32_t i = 0; i < demand->sender_count; i++)
		hops += (int64_t)demand->senders[i].ports * distances[demand->senders[i].at];
	for (uint32_t i = target->first_sibling; i < target->end_sibling; i++)
		hops -= distances[demand->targets[i].at];
	demand->volumes[JOB_ALL_TO_ALL] += hops * job_target_partner_rate(target);
}

static void find_volumes(const struct wiring *wiring, struct job_demand *demand)
{
	uint32_t *distances = xcalloc(wiring->switch_count, sizeof(*distances));
	uint32_t *queue = xcalloc(wiring->switch_count, sizeof(*queue));

	for (uint32_t sender = 0; sender < demand->sender_count; sender++) {
		wiring_distances(wiring, demand->senders[sender].at, distances, queue);
		for (uint32_t i = 0; i < demand->target_count; i++)
			if (demand->targets[i].at == demand->senders[sender].at)
				add_volumes(&demand->targets[i], distances);
	}
	free(distances);
	free(queue);
}

void job_cuts_add(struct job_cuts *cuts, const struct wiring *wiring, struct job_demand *demand)
{
	if (cuts->whole != NO_INDEX)
		find_volumes(wiring, demand);
	count_job(cuts, demand, 1);
}

void job_cuts_remove(struct job_cuts *cuts, struct job_demand *demand)
{
	count_job(cuts, demand, -1);
}

/* With counts_flows, the loads are numbers of flows, which cannot be split between cables. */
static void raise_bounds(const struct job_cuts *cuts, const struct load_table *table,
			 bool counts_flows, struct job_bound *bounds, size_t job_count)
{
	struct load_peak *peaks = xcalloc(job_count, sizeof(*peaks));

	load_table_find_peaks(table, peaks, job_count);
	for (size_t job = 0; job < job_count; job++) {
		float use = counts_flows ? ceilf(peaks[job].use / FULL_USE) : peaks[job].use;

		if (peaks[job].place == NO_INDEX || use < bounds[job].use)
			continue;

		const struct cut *cut = &cuts->list[peaks[job].place / DIRECTIONS];

		bounds[job] = (struct job_bound){ use, cut->first_switch, cut->switch_count,
						  cut->cables };
	}
	free(peaks);
}

struct job_bound *job_cuts_find_bounds(const struct job_cuts *cuts, enum job_phase phase,
				       size_t job_count)
{
	struct job_bound *bounds = xcalloc(job_count, sizeof(*bounds));

	for (size_t job = 0; job < job_count; job++)
		bounds[job] = (struct job_bound){ 1, NO_INDEX, 0, 0 };
	raise_bounds(cuts, &cuts->rates[phase], false, bounds, job_count);
	if (phase == JOB_FLOWS)
		raise_bounds(cuts, &cuts->filling, true, bounds, job_count);
	return bounds;
}

void job_cuts_set_flow_goals(const struct job_cuts *cuts, struct job_demand *const *demands,
			     size_t count)
{
	bool *shares = cable_sharing_choose(&cuts->filling, demands, count);
	struct job_bound *bounds = job_cuts_find_bounds(cuts, JOB_FLOWS, count);
	struct load_peak *filled = xcalloc(count, sizeof(*filled));

	load_table_find_peaks(&cuts->filling, filled, count);
	for (size_t job = 0; job < count; job++) {
		bool is_spared = filled[job].place != NO_INDEX && !shares[job];

		demands[job]->goals[JOB_FLOWS] = is_spared ? 1 : bounds[job].use;
	}
	free(shares);
	free(bounds);
	free(filled);
}

double job_cuts_least_loss(const struct job_cuts *cuts, struct job_demand *const *demands,
			   size_t count)
{
	return cable_sharing_least_loss(&cuts->filling, demands, count);
}
