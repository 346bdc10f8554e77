#include "routing/jobs/job_traffic.h"

#include <string.h>

#include "base/alloc.h"
#include "routing/graph/usable.h"

/* For a fabric that knows no rate at all. Any value will do, since all links get the same. */
enum { DEFAULT_RATE = 100000000 };

struct job_traffic *job_traffic_create(void)
{
	struct job_traffic *traffic = xcalloc(1, sizeof(*traffic));

	traffic->targets = xcalloc(LID_MULTICAST_BASE, sizeof(*traffic->targets));
	return traffic;
}

static void start_flow(struct job_traffic *traffic, uint32_t at, int64_t rate)
{
	traffic->flows[at] += rate;
	if (traffic->flows[at] && traffic->column->hops[at] == HOPS_UNSEEN)
		column_follow_from(traffic->column, traffic->tables, at);
}

/* Returns the rate that enters the fabric. */
static int64_t start_flows(struct job_traffic *traffic, const struct job_target *target,
			   enum job_phase phase)
{
	const struct job_demand *demand = target->demand;
	int64_t rate = job_target_partner_rate(target), sum = 0;

	if (phase == JOB_FLOWS) {
		for (uint32_t i = target->first_source; i < target->end_source; i++) {
			start_flow(traffic, demand->sources[i].at, demand->sources[i].rate);
			sum += demand->sources[i].rate;
		}
		return sum;
	}
	for (uint32_t i = target->first_sibling; i < target->end_sibling; i++)
		traffic->flows[demand->targets[i].at] -= rate;
	/* Each of these entries is in another cache line. */
	for (uint32_t i = 0; rate && i < demand->sender_count; i++)
		__builtin_prefetch(tables_row(traffic->tables, demand->senders[i].at) +
				   target->lid);
	for (uint32_t i = 0; rate && i < demand->sender_count; i++)
		start_flow(traffic, demand->senders[i].at, rate * demand->senders[i].ports);
	return rate * job_target_partners(target);
}

/* Returns the rate that does not arrive. */
static int64_t follow(struct job_traffic *traffic, const struct job_target *target,
		      enum job_phase phase)
{
	struct column *column = traffic->column;

	memset(traffic->flows, 0, traffic->wiring->switch_count * sizeof(*traffic->flows));
	column_start(column, traffic->tables, target->lid);

	int64_t sent = start_flows(traffic, target, phase);

	for (uint32_t i = column->count; i-- > 1;)
		traffic->flows[column_next(column, column->order[i])] +=
			traffic->flows[column->order[i]];
	return sent - (column->count ? traffic->flows[target->at] : 0);
}

void job_traffic_follow(struct job_traffic *traffic, const struct job_target *target,
			enum job_phase phase)
{
	follow(traffic, target, phase);
}

/*
 * Sets is_counted, and follows the target's traffic into column and flows. False, with nothing
 * done, if the flag had that value already.
 */
static bool mark_counted(struct job_traffic *traffic, struct job_target *target,
			 enum job_phase phase, bool is_counted)
{
	/* Should two jobs claim a port, only the first has traffic to it. */
	if (target->is_counted[phase] == is_counted || traffic->targets[target->lid] != target)
		return false;
	target->is_counted[phase] = is_counted;
	target->demand->lost[phase] += (is_counted ? 1 : -1) * follow(traffic, target, phase);
	return true;
}

static void set_counted(struct job_traffic *traffic, struct job_target *target,
			enum job_phase phase, bool is_counted)
{
	const struct column *column = traffic->column;

	if (!mark_counted(traffic, target, phase, is_counted))
		return;
	for (uint32_t i = 1; i < column->count; i++)
		load_table_add(&traffic->links[phase], column_slot(column, column->order[i]),
			       job_traffic_owner(target, phase),
			       (is_counted ? 1 : -1) * traffic->flows[column->order[i]]);
}

/* Many of a job's targets share each link, so their loads are summed before they are entered. */
static void count_all_to_all(struct job_traffic *traffic, struct job_demand *demand)
{
	const struct column *column = traffic->column;
	uint32_t slot_count = 0;

	for (uint32_t target = 0; target < demand->target_count; target++) {
		if (!mark_counted(traffic, &demand->targets[target], JOB_ALL_TO_ALL, true))
			continue;
		for (uint32_t i = 1; i < column->count; i++) {
			uint32_t slot = column_slot(column, column->order[i]);

			if (!traffic->sums[slot])
				traffic->summed_slots[slot_count++] = slot;
			traffic->sums[slot] += traffic->flows[column->order[i]];
		}
	}
	while (slot_count--) {
		uint32_t slot = traffic->summed_slots[slot_count];

		load_table_add(&traffic->links[JOB_ALL_TO_ALL], slot, demand->targets,
			       traffic->sums[slot]);
		traffic->sums[slot] = 0;
	}
}

void job_traffic_uncount(struct job_traffic *traffic, struct job_target *target,
			 enum job_phase phase)
{
	set_counted(traffic, target, phase, false);
	target->demand->has_uncounted[phase] = true;
}

void job_traffic_count(struct job_traffic *traffic, enum job_phase phase)
{
	for (size_t job = 0; job < traffic->demand_count; job++) {
		struct job_demand *demand = traffic->demands[job];

		if (!demand->has_uncounted[phase])
			continue;
		if (phase == JOB_ALL_TO_ALL)
			count_all_to_all(traffic, demand);
		else
			for (uint32_t i = 0; i < demand->target_count; i++)
				set_counted(traffic, &demand->targets[i], phase, true);
		demand->has_uncounted[phase] = false;
	}
}

static void note_change(struct job_traffic *traffic, const struct job_demand *demand)
{
	traffic->change.ports += MAX(demand->target_count, 1);
	traffic->change.pairs += (uint64_t)demand->target_count * demand->sender_count;
}

static void set_target(struct job_traffic *traffic, unsigned int lid, struct job_target *target)
{
	uint64_t *word = &traffic->lids[lid / LFT_BLOCK_LIDS];
	uint64_t bit = (uint64_t)1 << lid % LFT_BLOCK_LIDS;

	traffic->targets[lid] = target;
	*word = target ? *word | bit : *word & ~bit;
}

static struct job_demand *add_demand(struct job_traffic *traffic, const struct job *job)
{
	struct job_demand *demand =
		job_demand_create(job, traffic->wiring->topology, traffic->assumed_rate);

	for (uint32_t i = 0; i < demand->target_count; i++)
		if (!traffic->targets[demand->targets[i].lid])
			set_target(traffic, demand->targets[i].lid, &demand->targets[i]);
	demand->is_new = true;
	for (int phase = 0; phase < JOB_PHASES; phase++)
		demand->has_uncounted[phase] = true;
	job_cuts_add(traffic->cuts, traffic->wiring, demand);
	note_change(traffic, demand);
	return demand;
}

static void remove_demand(struct job_traffic *traffic, struct job_demand *demand)
{
	/* A look at every link is quicker than following the routes of such a job. */
	bool is_large = (uint64_t)demand->target_count * demand->sender_count >
			traffic->wiring->slot_count / 2;

	if (is_large)
		load_table_drop_owner(&traffic->links[JOB_ALL_TO_ALL], demand->targets);
	for (uint32_t i = 0; i < demand->target_count; i++) {
		struct job_target *target = &demand->targets[i];

		set_counted(traffic, target, JOB_FLOWS, false);
		if (!is_large)
			set_counted(traffic, target, JOB_ALL_TO_ALL, false);
		if (traffic->targets[target->lid] == target)
			set_target(traffic, target->lid, NULL);
	}
	job_cuts_remove(traffic->cuts, demand);
	note_change(traffic, demand);
	job_demand_destroy(demand);
}

static void set_wiring(struct job_traffic *traffic, struct wiring *wiring)
{
	if (traffic->wiring) {
		column_destroy(traffic->column);
		topology_unref(traffic->wiring->topology);
		wiring_destroy(traffic->wiring);
	}
	traffic->wiring = wiring;
	traffic->column = wiring ? column_create(wiring) : NULL;
}

/* Drops all that depends on the cables between switches. */
static void forget_fabric(struct job_traffic *traffic)
{
	for (size_t job = 0; job < traffic->demand_count; job++)
		job_demand_destroy(traffic->demands[job]);
	traffic->demand_count = 0;
	memset(traffic->targets, 0, LID_MULTICAST_BASE * sizeof(*traffic->targets));
	memset(traffic->lids, 0, sizeof(traffic->lids));
	for (int phase = 0; phase < JOB_PHASES; phase++)
		load_table_clear(&traffic->links[phase]);
	if (traffic->cuts)
		job_cuts_destroy(traffic->cuts);
	free(traffic->flows);
	free(traffic->sums);
	free(traffic->summed_slots);
	traffic->change = (struct job_change){ 0 };
	traffic->shortfall = 0;
}

void job_traffic_destroy(struct job_traffic *traffic)
{
	if (!traffic)
		return;
	forget_fabric(traffic);
	set_wiring(traffic, NULL);
	tables_unref(traffic->tables);
	free(traffic->demands);
	free(traffic->targets);
	free(traffic);
}

static int64_t rate_of_slot(const struct wiring *wiring, uint32_t slot)
{
	return job_rate_of_port(&wiring->topology->ports[wiring_port_index(wiring, slot)]);
}

static void take_fabric(struct job_traffic *traffic, const struct wiring *wiring)
{
	const struct topology *topology = wiring->topology;
	int64_t fastest = 0;

	for (uint32_t port = 0; port < topology->port_count; port++)
		fastest = MAX(fastest, job_rate_of_port(&topology->ports[port]));
	traffic->assumed_rate = fastest ? fastest : DEFAULT_RATE;
	for (int phase = 0; phase < JOB_PHASES; phase++)
		traffic->links[phase] = load_table_create(wiring->slot_count);
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++) {
		if (wiring->neighbours[slot] == NO_INDEX)
			continue;

		int64_t rate = rate_of_slot(wiring, slot);

		for (int phase = 0; phase < JOB_PHASES; phase++)
			traffic->links[phase].per_capacity[slot] =
				1 / (float)(rate ? rate : traffic->assumed_rate);
	}
	traffic->cuts = job_cuts_create(wiring, traffic->links[JOB_FLOWS].per_capacity);
	traffic->flows = xcalloc(wiring->switch_count, sizeof(*traffic->flows));
	traffic->sums = xcalloc(wiring->slot_count, sizeof(*traffic->sums));
	traffic->summed_slots = xcalloc(wiring->slot_count, sizeof(*traffic->summed_slots));
}

static bool has_same_links(const struct wiring *one, const struct wiring *other)
{
	if (!wiring_has_same_cables(one, other))
		return false;
	for (uint32_t slot = 0; slot < one->slot_count; slot++)
		if (one->neighbours[slot] != NO_INDEX &&
		    rate_of_slot(one, slot) != rate_of_slot(other, slot))
			return false;
	return true;
}

/* By job, for tables with the same switches: whether an entry for one of its LIDs differs. */
static bool *find_rerouted(const struct job_traffic *traffic, const struct tables *tables)
{
	bool *is_rerouted = xcalloc(traffic->demand_count, sizeof(*is_rerouted));
	uint32_t stride =
		tables == traffic->tables ? 0 : MIN(tables->stride, traffic->tables->stride);

	for (uint32_t at = 0; stride && at < traffic->wiring->switch_count; at++) {
		const uint8_t *was = tables_row(traffic->tables, at), *is = tables_row(tables, at);

		if (!memcmp(was, is, stride))
			continue;
		for (uint32_t first = 0; first < stride; first += LFT_BLOCK_LIDS) {
			if (!memcmp(was + first, is + first, LFT_BLOCK_LIDS))
				continue;
			for (uint32_t lid = first; lid < first + LFT_BLOCK_LIDS; lid++)
				if (was[lid] != is[lid] && traffic->targets[lid])
					is_rerouted[traffic->targets[lid]->demand->index] = true;
		}
	}
	return is_rerouted;
}

static bool has_same_ports(const struct job_traffic *traffic, const struct job_demand *demand,
			   const struct topology *topology)
{
	struct job_demand *now = job_demand_create(demand->job, topology, traffic->assumed_rate);
	bool is_same = job_demand_is_same(demand, now);

	job_demand_destroy(now);
	return is_same;
}

/* Puts each demand that still holds at its job's place in kept, and removes the others. */
static void keep_demands(struct job_traffic *traffic, const struct tables *tables,
			 bool is_same_fabric, const struct job_list *jobs, struct job_demand **kept)
{
	bool *is_rerouted = find_rerouted(traffic, tables);

	/* Both lists are oldest first. A job that is out of that order counts as a new one. */
	for (size_t old = 0, next = 0; old < traffic->demand_count; old++) {
		struct job_demand *demand = traffic->demands[old];
		bool is_running = next < jobs->count && jobs->jobs[next] == demand->job;

		if (is_running && !is_rerouted[old] &&
		    (is_same_fabric || has_same_ports(traffic, demand, tables->topology)))
			kept[next] = demand;
		else
			remove_demand(traffic, demand);
		next += is_running;
	}
	free(is_rerouted);
}

void job_traffic_use_copy(struct job_traffic *traffic, const struct tables *tables)
{
	tables_ref(tables);
	tables_unref(traffic->tables);
	traffic->tables = tables;
}

void job_traffic_update(struct job_traffic *traffic, const struct tables *tables,
			const struct job_list *jobs)
{
	struct job_demand **demands = xcalloc(jobs->count, sizeof(*demands));
	const struct topology *before = traffic->tables ? traffic->tables->topology : NULL;
	bool is_same_fabric = before == tables->topology ||
			      (before && topology_routes_alike(before, tables->topology));
	struct wiring *wiring =
		is_same_fabric ? NULL : wiring_create(usable_topology(tables->topology), 1);

	if (!before || (wiring && !has_same_links(traffic->wiring, wiring))) {
		forget_fabric(traffic);
		take_fabric(traffic, wiring);
	} else {
		keep_demands(traffic, tables, is_same_fabric, jobs, demands);
	}
	if (wiring)
		set_wiring(traffic, wiring);
	job_traffic_use_copy(traffic, tables);
	for (uint32_t job = 0; job < jobs->count; job++) {
		if (!demands[job])
			demands[job] = add_demand(traffic, jobs->jobs[job]);
		demands[job]->index = job;
	}
	free(traffic->demands);
	traffic->demands = demands;
	traffic->demand_count = jobs->count;
}
