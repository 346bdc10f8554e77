#include "routing/jobs/job_shares.h"

#include <string.h>

#include "base/alloc.h"

/* Sums of rates are rounded, and a link that is just full limits nobody. */
static const float FULL = 1.001F;

static void find_limit(struct job_traffic *traffic, size_t job, enum job_pattern pattern,
		       struct job_share *share)
{
	const struct job_demand *demand = &traffic->demands[job];
	const struct column *column = traffic->column;
	uint32_t busiest = NO_INDEX;
	float most = FULL;
	bool arrives = true;

	for (uint32_t target = demand->first_target; target < demand->end_target; target++) {
		job_traffic_follow(traffic, &traffic->targets[target], pattern);
		for (uint32_t i = demand->first_sender; i < demand->end_sender; i++)
			arrives &= traffic->flows[traffic->senders[i].at] <= 0 ||
				   column_arrives(column, traffic->senders[i].at);
		for (uint32_t i = 1; i < column->count; i++) {
			uint32_t slot = column_slot(column, column->order[i]);

			if (job_traffic_use(traffic, pattern, slot) > most) {
				most = job_traffic_use(traffic, pattern, slot);
				busiest = slot;
			}
		}
	}
	share->ports = demand->end_target - demand->first_target;
	share->shares[pattern] = !arrives ? 0 : busiest == NO_INDEX ? 1 : 1 / most;
	share->limits[pattern] =
		busiest == NO_INDEX ? NO_INDEX : wiring_port_index(traffic->wiring, busiest);
}

/* Fills in one share for each job, or just one for the only job asked for. */
static void measure(const struct tables *tables, const struct job_list *jobs,
		    const struct job *only, struct job_share *shares)
{
	struct wiring *wiring = wiring_create(tables->topology, 1);
	struct job_traffic *traffic = job_traffic_create(wiring, tables, jobs);

	for (enum job_pattern pattern = 0; pattern < JOB_PATTERNS; pattern++) {
		for (size_t i = 0; i < jobs->count; i++)
			job_traffic_count(traffic, i, pattern, NULL);
		for (size_t i = 0; i < jobs->count; i++)
			if (!only || jobs->jobs[i] == only)
				find_limit(traffic, i, pattern, only ? shares : &shares[i]);
	}
	job_traffic_destroy(traffic);
	wiring_destroy(wiring);
}

struct job_share *job_shares_measure(const struct tables *tables, const struct job_list *jobs)
{
	struct job_share *shares = xcalloc(jobs->count, sizeof(*shares));

	measure(tables, jobs, NULL, shares);
	return shares;
}

struct job_share job_share_measure(const struct tables *tables, const struct job_list *jobs,
				   const struct job *job)
{
	struct job_share share = { .limits = { NO_INDEX, NO_INDEX } };

	measure(tables, jobs, job, &share);
	return share;
}

struct port_range port_range_of(const struct topology *topology, uint64_t node_guid,
				unsigned int number)
{
	uint32_t port = topology_find_port(topology, node_guid, number);

	if (port == NO_INDEX)
		return (struct port_range){ 0, 0 };
	return (struct port_range){
		port, port + 1 + (number ? 0 : topology_node_of(topology, port)->port_count)
	};
}

static void mark_cable(const struct topology *topology, uint32_t port, bool *ports)
{
	ports[port] = true;
	if (topology->ports[port].peer != NO_INDEX)
		ports[topology->ports[port].peer] = true;
}

/* The flows of the rings are among those of the all-to-all. slots is left all false. */
static void mark_crossed(struct job_traffic *traffic, const struct job_list *jobs, size_t number,
			 bool *slots, bool *ports)
{
	const struct wiring *wiring = traffic->wiring;
	const struct job *job = jobs->jobs[number];

	job_traffic_count(traffic, number, JOB_ALL_TO_ALL, slots);
	for (bool *slot = slots, *end = slots + wiring->slot_count;
	     (slot = memchr(slot, true, (size_t)(end - slot))); *slot = false)
		mark_cable(wiring->topology, wiring_port_index(wiring, (uint32_t)(slot - slots)),
			   ports);
	for (size_t place = 0; place < job_place_count(job); place++) {
		uint32_t port = topology_find_end_port(wiring->topology, job->ports[place]);

		if (port != NO_INDEX)
			mark_cable(wiring->topology, port, ports);
	}
}

void job_visit_crossings(const struct tables *tables, const struct job_list *jobs,
			 const struct port_range *ranges, size_t range_count,
			 void (*visit)(void *context, const struct job *job, size_t range),
			 void *context)
{
	if (!range_count)
		return;

	struct wiring *wiring = wiring_create(tables->topology, 1);
	struct job_traffic *traffic = job_traffic_create(wiring, tables, jobs);
	bool *slots = xcalloc(wiring->slot_count, sizeof(*slots));
	bool *ports = xmalloc(tables->topology->port_count);

	for (size_t job = 0; job < jobs->count; job++) {
		memset(ports, false, tables->topology->port_count);
		mark_crossed(traffic, jobs, job, slots, ports);
		for (size_t i = 0; i < range_count; i++)
			if (memchr(ports + ranges[i].first, true, ranges[i].end - ranges[i].first))
				visit(context, jobs->jobs[job], i);
	}
	job_traffic_destroy(traffic);
	wiring_destroy(wiring);
	free(slots);
	free(ports);
}
