#include "routing/jobs/job_traffic.h"

#include <string.h>

#include "base/alloc.h"

/* For a fabric whose rates are unknown. Any value will do, if all links get the same. */
enum { ASSUMED_MBPS = 100000 };

static float rate_of(const struct port *port)
{
	return (float)link_rate_mbps(port->lanes, port->speed);
}

/* A ring passes over a server that has no port on its rail. */
static void add_targets(struct job_traffic *traffic, const struct job *job, uint32_t number)
{
	const struct wiring *wiring = traffic->wiring;
	const struct topology *topology = wiring->topology;
	struct job_demand *demand = &traffic->demands[number];
	struct job_target *firsts[JOB_MAX_RAILS] = { 0 };
	uint32_t last_switches[JOB_MAX_RAILS] = { 0 };

	demand->first_target = traffic->target_count;
	for (uint32_t place = 0; place < job_place_count(job); place++) {
		uint32_t index = topology_find_end_port(topology, job->ports[place]);
		uint32_t rail = place % job->rail_count;
		const struct port *port = index == NO_INDEX ? NULL : &topology->ports[index];

		if (!port || !port->lid || port->lid >= wiring->lid_count ||
		    !wiring_is_host_lid(wiring, port->lid))
			continue;

		struct job_target *target = &traffic->targets[traffic->target_count++];

		*target = (struct job_target){
			.job = number,
			.server = place / job->rail_count,
			.at = wiring_switch_of(wiring, wiring->deliveries[port->lid]),
			.ring_source = last_switches[rail],
			.lid = port->lid,
		};
		last_switches[rail] = target->at;
		firsts[rail] = firsts[rail] ? firsts[rail] : target;
		demand->line_rate = MAX(demand->line_rate, rate_of(port));
	}
	for (uint32_t rail = 0; rail < job->rail_count; rail++)
		if (firsts[rail])
			firsts[rail]->ring_source = last_switches[rail];
	demand->end_target = traffic->target_count;
}

/* ports, by switch, is all zero before and after. */
static void add_senders(struct job_traffic *traffic, struct job_demand *demand, uint32_t *ports)
{
	demand->end_sender = demand->first_sender = demand->first_target;
	for (uint32_t i = demand->first_target; i < demand->end_target; i++)
		if (!ports[traffic->targets[i].at]++)
			traffic->senders[demand->end_sender++].at = traffic->targets[i].at;
	for (uint32_t i = demand->first_sender; i < demand->end_sender; i++) {
		traffic->senders[i].ports = ports[traffic->senders[i].at];
		ports[traffic->senders[i].at] = 0;
	}
}

/* What has no known rate counts as being as fast as the fastest job. */
static void find_rates(struct job_traffic *traffic, size_t job_count)
{
	const struct wiring *wiring = traffic->wiring;
	float fastest = 0;

	for (size_t i = 0; i < job_count; i++)
		fastest = MAX(fastest, traffic->demands[i].line_rate);
	fastest = fastest > 0 ? fastest : ASSUMED_MBPS;
	for (size_t i = 0; i < job_count; i++)
		if (traffic->demands[i].line_rate <= 0)
			traffic->demands[i].line_rate = fastest;
	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		const struct port *ports =
			wiring->topology->ports + topology_switch(wiring->topology, at)->first_port;

		WIRING_FOR_EACH_CABLE(slot, wiring, at) {
			float rate = rate_of(&ports[slot - wiring_slot(wiring, at, 0)]);

			traffic->per_rate[slot] = 1 / (rate > 0 ? rate : fastest);
		}
	}
}

struct job_traffic *job_traffic_create(const struct wiring *wiring, const struct tables *tables,
				       const struct job_list *jobs)
{
	struct job_traffic *traffic = xmalloc(sizeof(*traffic));
	uint32_t *ports = xcalloc(wiring->switch_count, sizeof(*ports));
	size_t places = 0;

	for (size_t i = 0; i < jobs->count; i++)
		places += job_place_count(jobs->jobs[i]);
	*traffic = (struct job_traffic){
		.wiring = wiring,
		.tables = tables,
		.demands = xcalloc(jobs->count, sizeof(struct job_demand)),
		.targets = xcalloc(places, sizeof(struct job_target)),
		.senders = xcalloc(places, sizeof(struct job_sender)),
		.per_rate = xcalloc(wiring->slot_count, sizeof(float)),
		.column = column_create(wiring),
		.flows = xcalloc(wiring->switch_count, sizeof(float)),
	};
	for (int pattern = 0; pattern < JOB_PATTERNS; pattern++)
		traffic->loads[pattern] = xcalloc(wiring->slot_count, sizeof(float));
	for (uint32_t i = 0; i < jobs->count; i++) {
		add_targets(traffic, jobs->jobs[i], i);
		add_senders(traffic, &traffic->demands[i], ports);
	}
	find_rates(traffic, jobs->count);
	free(ports);
	return traffic;
}

void job_traffic_destroy(struct job_traffic *traffic)
{
	for (int pattern = 0; pattern < JOB_PATTERNS; pattern++)
		free(traffic->loads[pattern]);
	column_destroy(traffic->column);
	free(traffic->demands);
	free(traffic->targets);
	free(traffic->senders);
	free(traffic->per_rate);
	free(traffic->flows);
	free(traffic);
}

static void start_flow(struct job_traffic *traffic, uint32_t at, float rate)
{
	traffic->flows[at] = rate;
	if (traffic->column->hops[at] == HOPS_UNSEEN)
		column_follow_from(traffic->column, traffic->tables, at);
}

static void start_all_to_all(struct job_traffic *traffic, const struct job_target *target)
{
	const struct job_demand *demand = &traffic->demands[target->job];
	const struct job_target *first = target, *end = target;
	uint32_t others = demand->end_target - demand->first_target;

	while (first > traffic->targets + demand->first_target &&
	       first[-1].server == target->server)
		first--;
	while (end < traffic->targets + demand->end_target && end->server == target->server)
		end++;
	others -= (uint32_t)(end - first);
	/* Whole ports are counted first, so that a switch with no other sender gets exactly 0. */
	for (; first < end; first++)
		traffic->flows[first->at]--;
	for (uint32_t i = demand->first_sender; i < demand->end_sender; i++) {
		const struct job_sender *sender = &traffic->senders[i];
		float ports = traffic->flows[sender->at] + (float)sender->ports;

		traffic->flows[sender->at] = 0;
		if (ports > 0)
			start_flow(traffic, sender->at, ports * demand->line_rate / (float)others);
	}
}

void job_traffic_follow(struct job_traffic *traffic, const struct job_target *target,
			enum job_pattern pattern)
{
	struct column *column = traffic->column;

	memset(traffic->flows, 0, traffic->wiring->switch_count * sizeof(*traffic->flows));
	column_start(column, traffic->tables, target->lid);
	if (pattern == JOB_RING)
		start_flow(traffic, target->ring_source, traffic->demands[target->job].line_rate);
	else
		start_all_to_all(traffic, target);
	for (uint32_t i = column->count; i-- > 1;)
		traffic->flows[column_next(column, column->order[i])] +=
			traffic->flows[column->order[i]];
}

void job_traffic_count(struct job_traffic *traffic, size_t job, enum job_pattern pattern,
		       bool *crossed)
{
	const struct job_demand *demand = &traffic->demands[job];
	const struct column *column = traffic->column;

	for (uint32_t target = demand->first_target; target < demand->end_target; target++) {
		job_traffic_follow(traffic, &traffic->targets[target], pattern);
		for (uint32_t i = 1; i < column->count; i++) {
			uint32_t slot = column_slot(column, column->order[i]);

			traffic->loads[pattern][slot] += traffic->flows[column->order[i]];
			if (crossed)
				crossed[slot] = true;
		}
	}
}
