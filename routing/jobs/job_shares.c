#include "routing/jobs/job_shares.h"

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

struct job_share *job_shares_measure(const struct tables *tables, const struct job_list *jobs)
{
	struct wiring *wiring = wiring_create(tables->topology, 1);
	struct job_traffic *traffic = job_traffic_create(wiring, tables, jobs);
	struct job_share *shares = xcalloc(jobs->count, sizeof(*shares));

	for (enum job_pattern pattern = 0; pattern < JOB_PATTERNS; pattern++) {
		for (size_t i = 0; i < jobs->count; i++)
			job_traffic_count(traffic, i, pattern, NULL);
		for (size_t i = 0; i < jobs->count; i++)
			find_limit(traffic, i, pattern, &shares[i]);
	}
	job_traffic_destroy(traffic);
	wiring_destroy(wiring);
	return shares;
}

static void mark_cable(const struct topology *topology, uint32_t port, bool *ports)
{
	ports[port] = true;
	if (topology->ports[port].peer != NO_INDEX)
		ports[topology->ports[port].peer] = true;
}

bool *job_crossed_ports(const struct wiring *wiring, const struct tables *tables,
			const struct job *job)
{
	const struct topology *topology = wiring->topology;
	struct job_traffic *traffic =
		job_traffic_create(wiring, tables, &(struct job_list){ &job, 1, 1 });
	bool *slots = xcalloc(wiring->slot_count, sizeof(*slots));
	bool *ports = xcalloc(topology->port_count, sizeof(*ports));

	/* The flows of the rings are among those of the all-to-all. */
	job_traffic_count(traffic, 0, JOB_ALL_TO_ALL, slots);
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
		if (slots[slot])
			mark_cable(topology, wiring_port_index(wiring, slot), ports);
	for (size_t place = 0; place < job_place_count(job); place++) {
		uint32_t port = topology_find_end_port(topology, job->ports[place]);

		if (port != NO_INDEX)
			mark_cable(topology, port, ports);
	}
	job_traffic_destroy(traffic);
	free(slots);
	return ports;
}
