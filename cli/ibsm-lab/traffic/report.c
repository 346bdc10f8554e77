#include "cli/ibsm-lab/traffic/report.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"

enum { TOP_LANES = 5 };

static const char *const drop_names[DROP_REASONS] = { "loss", "lifetime", "no_route", "no_vl" };

static void put_figure(json_t *object, const char *key, double figure)
{
	json_put(object, key, isfinite(figure) ? json_real(figure) : json_null());
}

static void put_time(json_t *object, const char *key, uint64_t time_ps)
{
	json_put_real(object, key, (double)time_ps / PS_PER_NS);
}

static void put_flow(json_t *object, const struct flow_result *flow)
{
	json_put_count(object, "senders", flow->senders);
	put_figure(object, "offered_load", flow->offered_load);
	put_figure(object, "accepted_load", flow->accepted_load.mean);
	put_figure(object, "accepted_load_margin", flow->accepted_load.margin);
	json_put_flag(object, "saturated", flow->is_saturated);
	put_figure(object, "throughput_gbps", flow->throughput_gbps.mean);
	put_figure(object, "throughput_margin_gbps", flow->throughput_gbps.margin);
	json_put_count(object, "messages", flow->messages);
	put_figure(object, "latency_mean_ns", flow->latency_ns.mean);
	put_figure(object, "latency_margin_ns", flow->latency_ns.margin);
	put_figure(object, "latency_p50_ns", flow->p50_ns);
	put_figure(object, "latency_p99_ns", flow->p99_ns);
	put_figure(object, "latency_max_ns", flow->max_ns);
	json_put_count(object, "retransmitted_packets", flow->retransmitted_packets);
	json_put_count(object, "failed_messages", flow->failed_messages);
}

static json_t *describe_classes(const struct traffic_result *result)
{
	json_t *list = json_array();

	for (size_t i = 0; i < result->class_count; i++) {
		const struct class_result *class = &result->classes[i];
		json_t *entry = json_object();

		json_put_text(entry, "name", class->settings.name);
		json_put_text(entry, "pattern", pattern_names[class->settings.pattern]);
		json_put_text(entry, "service", service_names[class->settings.service]);
		json_put_text(entry, "operation", operation_names[class->settings.operation]);
		json_put_count(entry, "sl", class->settings.sl);
		json_put_count(entry, "payload_bytes",
			       (uint64_t)llround(class->mean_payload_bytes));
		put_flow(entry, &class->flow);
		put_figure(entry, "allreduce_ns", class->allreduce_ns);
		json_array_append_new(list, entry);
	}
	return list;
}

static json_t *describe_jobs(const struct traffic_result *result)
{
	json_t *list = json_array();

	for (const struct job_result *job = result->jobs; job < result->jobs + result->job_count;
	     job++) {
		json_t *entry = json_object();

		json_put_text(entry, "name", job->name);
		json_put_count(entry, "senders", job->senders);
		put_figure(entry, "throughput_gbps", job->throughput_gbps);
		put_figure(entry, "slowest_share", job->slowest_share);
		put_figure(entry, "allreduce_ns", job->allreduce_ns);
		json_array_append_new(list, entry);
	}
	return list;
}

static json_t *describe_port(const struct topology *topology, uint32_t port)
{
	const struct node *node = topology_node_of(topology, port);

	return json_pack("{so so si}", "description", json_text(node->description), "guid",
			 json_guid(node->guid), "port", topology->ports[port].number);
}

static json_t *describe_lanes(const struct topology *topology, const struct lane_result *lanes,
			      size_t count)
{
	json_t *list = json_array();

	for (const struct lane_result *lane = lanes; lane < lanes + count; lane++) {
		const struct node *peer =
			topology_node_of(topology, topology->ports[lane->port].peer);
		json_t *entry = describe_port(topology, lane->port);

		json_put_text(entry, "peer_description", peer->description);
		json_put(entry, "peer_guid", json_guid(peer->guid));
		json_put_count(entry, "vl", lane->vl);
		json_put_real(entry, "use", lane->use);
		json_put_real(entry, "stall", lane->stall);
		json_put_count(entry, "packets", lane->packets);
		json_put_count(entry, "drops", lane->drops);
		json_array_append_new(list, entry);
	}
	return list;
}

/* The lanes with the highest values, above 0, of the member of lane_result at offset. */
static json_t *describe_top_lanes(const struct topology *topology,
				  const struct traffic_result *result, size_t offset)
{
	struct lane_result top[TOP_LANES + 1];
	double figures[TOP_LANES + 1];
	size_t count = 0;

	for (size_t i = 0; i < result->lane_count; i++) {
		size_t place = count;
		double figure;

		memcpy(&figure, (const char *)&result->lanes[i] + offset, sizeof(figure));
		for (; place && figures[place - 1] < figure; place--) {
			top[place] = top[place - 1];
			figures[place] = figures[place - 1];
		}
		top[place] = result->lanes[i];
		figures[place] = figure;
		count += figure > 0 && count < TOP_LANES;
	}
	return describe_lanes(topology, top, count);
}

static json_t *describe_hosts(const struct topology *topology, const struct traffic_result *result)
{
	json_t *list = json_array();

	for (size_t rank = 0; rank < result->host_count; rank++) {
		const struct host_result *host = &result->hosts[rank];
		json_t *entry = describe_port(topology, host->port);

		json_put_real(entry, "sent_gbps", host->sent_gbps);
		json_put_real(entry, "received_gbps", host->received_gbps);
		json_put_real(entry, "cpu_load", host->cpu_load);
		json_array_append_new(list, entry);
	}
	return list;
}

/* The load is null unless the user gave CPU costs, since 0 would read as an idle processor. */
static void put_cpu_load(json_t *run, const struct traffic_setup *setup,
			 const struct traffic_result *result)
{
	bool is_modelled = setup->cpu_per_message_ps || setup->cpu_per_byte_ps;
	double sum = 0, highest = 0;

	for (size_t rank = 0; rank < result->host_count; rank++) {
		sum += result->hosts[rank].cpu_load;
		highest = fmax(highest, result->hosts[rank].cpu_load);
	}
	put_figure(run, "cpu_load_mean", is_modelled ? sum / (double)result->host_count : NAN);
	put_figure(run, "cpu_load_max", is_modelled ? highest : NAN);
}

static json_t *describe_bottleneck(const struct topology *topology, struct bottleneck bottleneck)
{
	if (bottleneck.port == NO_INDEX)
		return json_null();
	json_t *entry = describe_port(topology, bottleneck.port);

	json_put_real(entry, "demand", bottleneck.demand);
	return entry;
}

static bool wants_detail(const struct invocation *call, const char *name)
{
	const char *detail;

	for (size_t i = 0; (detail = option_nth(call, "detail", i)); i++)
		if (!strcmp(detail, name))
			return true;
	return false;
}

void report_run(json_t *run, const struct invocation *call, const struct topology *topology,
		const struct traffic_setup *setup, const struct traffic_result *result)
{
	json_t *drops = json_object();

	json_put_count(run, "host_count", result->host_count);
	json_put_count(run, "mtu", result->mtu);
	json_put_text(run, "queues", queues_names[setup->queues]);
	json_put_count(run, "seed", setup->seed);
	put_time(run, "warmup_ns", result->warmup_ps);
	put_time(run, "duration_ns", result->duration_ps);
	json_put_count(run, "packet_hops", result->packet_hops);
	put_flow(run, &result->total);
	json_put(run, "bottleneck", describe_bottleneck(topology, result->bottleneck));
	put_cpu_load(run, setup, result);
	for (unsigned int reason = 0; reason < DROP_REASONS; reason++)
		json_put_count(drops, drop_names[reason], result->drops[reason]);
	json_put(run, "drops", drops);
	json_put(run, "marked_packets",
		 result->has_congestion_control ? json_integer((json_int_t)result->marked_packets) :
						  json_null());
	json_put_flag(run, "deadlock", result->deadlock_length);
	if (result->deadlock_length) {
		put_time(run, "deadlock_seen_ns", result->deadlock_seen_ps);
		json_put(run, "deadlock_cycle",
			 describe_lanes(topology, result->deadlock, result->deadlock_length));
	}
	json_put(run, "classes", describe_classes(result));
	if (result->job_count)
		json_put(run, "jobs", describe_jobs(result));
	json_put(run, "busiest_links",
		 describe_top_lanes(topology, result, offsetof(struct lane_result, use)));
	json_put(run, "most_stalled_links",
		 describe_top_lanes(topology, result, offsetof(struct lane_result, stall)));
	if (wants_detail(call, "links"))
		json_put(run, "links", describe_lanes(topology, result->lanes, result->lane_count));
	if (wants_detail(call, "hosts"))
		json_put(run, "hosts", describe_hosts(topology, result));
}
