#include "routing/jobs/job_demand.h"

#include "base/alloc.h"

/* The port's index, if a switch delivers its LID. */
static uint32_t find_usable_port(const struct topology *topology, uint64_t guid)
{
	uint32_t port = guid ? topology_find_end_port(topology, guid) : NO_INDEX;

	if (port == NO_INDEX || !topology_is_host(topology, port) ||
	    topology_peer_switch(topology, port) == NO_INDEX || !topology->ports[port].lid ||
	    topology_find_lid(topology, topology->ports[port].lid) != port)
		return NO_INDEX;
	return port;
}

/* numbers gets the target of each of the job's places, or NO_INDEX. */
static void add_targets(struct job_demand *demand, const struct topology *topology,
			uint32_t *numbers)
{
	const struct job *job = demand->job;

	for (uint32_t server = 0, place = 0; server < job->server_count; server++) {
		uint32_t first = demand->target_count;

		for (uint32_t rail = 0; rail < job->rail_count; rail++, place++) {
			uint32_t port = find_usable_port(topology, job->ports[place]);

			numbers[place] = port == NO_INDEX ? NO_INDEX : demand->target_count;
			if (port == NO_INDEX)
				continue;
			demand->targets[demand->target_count++] = (struct job_target){
				.demand = demand,
				.at = topology_peer_switch(topology, port),
				.first_sibling = first,
				.lid = topology->ports[port].lid,
			};
			demand->line_rate =
				MAX(demand->line_rate, job_rate_of_port(&topology->ports[port]));
		}
		for (uint32_t i = first; i < demand->target_count; i++)
			demand->targets[i].end_sibling = demand->target_count;
	}
}

/* The target that sends a flow on a rail, or NO_INDEX. */
static uint32_t find_sender(const struct job *job, const uint32_t *numbers,
			    const struct job_flow *flow, uint32_t rail)
{
	uint32_t from = flow->from;

	while (flow->stride && numbers[from * job->rail_count + rail] == NO_INDEX)
		from = (from + job->server_count - flow->stride) % job->server_count;
	return from == flow->to ? NO_INDEX : numbers[from * job->rail_count + rail];
}

static void add_sources(struct job_demand *demand, const uint32_t *numbers)
{
	const struct job *job = demand->job;
	const struct job_pattern *pattern = &job->pattern;

	for (size_t first = 0, end = 0; first < pattern->flow_count; first = end) {
		uint32_t to = pattern->flows[first].to;

		while (end < pattern->flow_count && pattern->flows[end].to == to)
			end++;
		for (uint32_t rail = 0; rail < job->rail_count; rail++) {
			uint32_t number = numbers[to * job->rail_count + rail];

			if (number == NO_INDEX)
				continue;
			demand->targets[number].first_source = demand->source_count;
			for (size_t i = first; i < end; i++) {
				uint32_t from = find_sender(job, numbers, &pattern->flows[i], rail);

				if (from != NO_INDEX)
					demand->sources[demand->source_count++] =
						(struct job_source){
							demand->targets[from].at,
							demand->line_rate / pattern->flows[i].parts
						};
			}
			demand->targets[number].end_source = demand->source_count;
		}
	}
}

static int compare_senders(const void *left, const void *right)
{
	return COMPARE(((const struct job_sender *)left)->at,
		       ((const struct job_sender *)right)->at);
}

static void add_senders(struct job_demand *demand)
{
	struct job_sender *senders = demand->senders;

	for (uint32_t i = 0; i < demand->target_count; i++)
		senders[i] = (struct job_sender){ demand->targets[i].at, 1 };
	qsort(senders, demand->target_count, sizeof(*senders), compare_senders);
	for (uint32_t i = 0; i < demand->target_count; i++)
		if (demand->sender_count && senders[demand->sender_count - 1].at == senders[i].at)
			senders[demand->sender_count - 1].ports++;
		else
			senders[demand->sender_count++] = senders[i];
}

struct job_demand *job_demand_create(const struct job *job, const struct topology *topology,
				     int64_t assumed_rate)
{
	struct job_demand *demand = xmalloc(sizeof(*demand));
	uint32_t *numbers = xcalloc(job_place_count(job), sizeof(*numbers));

	*demand = (struct job_demand){
		.job = job_ref(job),
		.targets = xcalloc(job_place_count(job), sizeof(struct job_target)),
		.senders = xcalloc(job_place_count(job), sizeof(struct job_sender)),
		.sources = xcalloc(job->pattern.flow_count * job->rail_count,
				   sizeof(struct job_source)),
	};
	add_targets(demand, topology, numbers);
	if (!demand->line_rate)
		demand->line_rate = assumed_rate;
	add_sources(demand, numbers);
	add_senders(demand);
	free(numbers);
	return demand;
}

void job_demand_destroy(struct job_demand *demand)
{
	job_unref(demand->job);
	free(demand->targets);
	free(demand->sources);
	free(demand->senders);
	free(demand);
}

bool job_demand_is_same(const struct job_demand *one, const struct job_demand *other)
{
	if (one->line_rate != other->line_rate || one->target_count != other->target_count)
		return false;
	for (uint32_t i = 0; i < one->target_count; i++)
		if (one->targets[i].lid != other->targets[i].lid ||
		    one->targets[i].at != other->targets[i].at)
			return false;
	return true;
}
