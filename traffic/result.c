/* Turns the meters of a finished run into its result. */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "traffic/jobs.h"
#include "traffic/link.h"
#include "traffic/workload.h"

/* Accepting less of the offered load than this, beyond doubt, counts as saturation. */
#define KEEPING_UP 0.98
/* A link is saturated above this demand: its whole rate, with room for rounding. */
#define OVERLOAD 1.0001

/* With fewer messages offered, accepting too few is no sign of saturation. */
enum { LEAST_OFFERED_MESSAGES = 20 };

/* For count workloads together. */
static struct flow_result read_flow(const struct traffic *traffic, const struct workload *workloads,
				    unsigned int count)
{
	struct meter *sum = xcalloc(1, sizeof(*sum));
	struct flow_result flow = { 0 };
	double capacity_gbps = 0, offered_gbps = 0, offered_messages = 0;
	bool is_open = false;

	for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
		bool is_sender = false;

		for (const struct workload *workload = workloads; workload < workloads + count;
		     workload++) {
			const struct source *source = &workload->sources[rank];

			is_sender |= source->rate > 0;
			if (workload_is_closed(workload))
				continue;
			offered_gbps += 8000 * workload->mean_wire_bytes / source->interval_ps;
			offered_messages += (double)traffic->duration_ps / source->interval_ps;
		}
		flow.senders += is_sender;
		if (is_sender)
			capacity_gbps += 8000 / traffic->hosts[rank].link->ps_per_byte;
	}
	for (unsigned int i = 0; i < count; i++) {
		meter_merge(sum, &workloads[i].meter, workloads[i].receivers);
		is_open |= !workload_is_closed(&workloads[i]);
	}
	meter_read(sum, traffic->duration_ps, capacity_gbps, &flow);
	free(sum);
	flow.offered_load = is_open ? offered_gbps / capacity_gbps : NAN;
	flow.is_saturated = offered_messages >= LEAST_OFFERED_MESSAGES &&
			    flow.accepted_load.mean + flow.accepted_load.margin <
				    KEEPING_UP * flow.offered_load;
	return flow;
}

static struct class_result read_class(const struct traffic *traffic,
				      const struct workload *workload)
{
	struct class_result result = { *workload->class, read_flow(traffic, workload, 1),
				       workload->mean_bytes, NAN };

	/* Round the ring once to reduce and once to gather, a chunk from each host at each step. */
	if (workload->class->pattern == PATTERN_ALLREDUCE && result.flow.messages &&
	    !traffic->members) {
		double steps = (double)result.flow.messages / traffic->host_count;

		result.allreduce_ns = 2.0 * (traffic->host_count - 1) *
				      ((double)traffic->duration_ps / PS_PER_NS / steps);
	}
	return result;
}

static struct host_result read_host(const struct traffic *traffic, const struct host *host)
{
	double duration_ps = (double)traffic->duration_ps;

	return (struct host_result){
		.port = host->link->port,
		.sent_gbps = 8000 * (double)host->sent_bytes / duration_ps,
		.received_gbps = 8000 * (double)host->received_bytes / duration_ps,
		.cpu_load =
			(double)host_cost_read_meter(&host->cost, traffic->now_ps) / duration_ps,
	};
}

void traffic_result_collect(const struct traffic *traffic, struct traffic_result *result)
{
	size_t lane_capacity = 0;

	*result = (struct traffic_result){
		.warmup_ps = traffic->warmup_ps,
		.duration_ps = traffic->duration_ps,
		.mtu = traffic->mtu,
		.packet_hops = traffic->packet_hops,
		.has_congestion_control = traffic->congestion,
		.marked_packets = traffic->marked_packets,
		.total = read_flow(traffic, traffic->workloads, traffic->setup.class_count),
		.bottleneck = traffic->bottleneck,
		.class_count = traffic->setup.class_count,
		.classes = xcalloc(traffic->setup.class_count, sizeof(*result->classes)),
		.host_count = traffic->host_count,
		.hosts = xcalloc(traffic->host_count, sizeof(*result->hosts)),
		.job_count = traffic->path.job_count,
		.jobs = jobs_read_results(traffic),
		.deadlock_length = traffic->deadlock_length,
		.deadlock = xcalloc(traffic->deadlock_length, sizeof(*result->deadlock)),
		.deadlock_seen_ps = traffic->deadlock_seen_ps,
	};
	memcpy(result->drops, traffic->drops, sizeof(result->drops));
	for (size_t i = 0; i < result->class_count; i++)
		result->classes[i] = read_class(traffic, &traffic->workloads[i]);
	result->total.is_saturated |= result->bottleneck.demand > OVERLOAD;
	/* Which of several classes would suffer depends on the arbitration. */
	if (result->class_count == 1)
		result->classes->flow.is_saturated = result->total.is_saturated;
	for (size_t i = 0; i < result->host_count; i++)
		result->hosts[i] = read_host(traffic, &traffic->hosts[i]);
	for (size_t i = 0; i < result->deadlock_length; i++)
		result->deadlock[i] = link_read_meters(traffic, traffic->deadlock[i]);
	for (size_t i = 0; i < network_lane_count(traffic); i++) {
		const struct lane *lane = &traffic->lanes[i];

		if (lane->busy_ps || lane->drops || lane->waiting.first)
			*ARRAY_PUSH(result->lanes, result->lane_count, lane_capacity) =
				link_read_meters(traffic, lane);
	}
}

void traffic_result_clear(struct traffic_result *result)
{
	free(result->classes);
	free(result->hosts);
	free(result->lanes);
	free(result->jobs);
	free(result->deadlock);
	*result = (struct traffic_result){ 0 };
}
