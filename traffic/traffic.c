#include "traffic/traffic.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "traffic/congestion.h"
#include "traffic/deadlock.h"
#include "traffic/demand.h"
#include "traffic/link.h"
#include "traffic/prefetch.h"
#include "traffic/switch.h"
#include "traffic/transport.h"
#include "traffic/workload.h"

enum {
	STEPS_PER_BATCH = 10,
	ROUND_STEPS = 30,
	WARMUP_STEPS = 2 * ROUND_STEPS,
	WARMUP_MAX_DURATIONS = 3,
	MEASURED_STEPS = METER_BATCHES * STEPS_PER_BATCH,
	ALL_STEPS = WARMUP_STEPS + MEASURED_STEPS,
	STEPS_PER_DEADLOCK_SEARCH = 20, /* it divides ALL_STEPS */
	CHEAP_SEARCH_PACKETS = 100000,
	HOPS_PER_SEARCHED_PACKET = 16,
	EVENTS_PER_CALL = 1 << 20,
	/* About 4 GB each. */
	MAX_PACKETS_HELD = 60000000,
	MAX_MESSAGES_HELD = 15000000,
};

#define UNSETTLED_RATIO 1.03
/* Several hours of work. */
#define RUN_MAX_PACKETS 1e10

static int plan_run(struct traffic *traffic, struct error *error)
{
	const struct traffic_setup *setup = &traffic->setup;

	traffic->bottleneck = demand_find_bottleneck(traffic);
	traffic->duration_ps =
		setup->duration_ps ? setup->duration_ps : workloads_suggest_duration(traffic);
	traffic->warmup_ps =
		setup->warmup_ps == NEVER ? traffic->duration_ps / 3 : setup->warmup_ps;
	traffic->warmup_round_ps = traffic->warmup_ps / 2;
	double packets = workloads_packets_per_ps(traffic) *
			 (double)(traffic->warmup_ps + traffic->duration_ps);

	if (packets > RUN_MAX_PACKETS)
		return error_set(
			error, -E2BIG,
			"this run would carry about %.3g packets, and the limit is %.0e: give a shorter duration",
			packets, RUN_MAX_PACKETS);
	return 0;
}

static void begin_step(struct traffic *traffic)
{
	unsigned int step = traffic->steps_done + 1;
	uint64_t end_ps = traffic->warmup_ps;

	if (step <= WARMUP_STEPS) {
		end_ps -= traffic->warmup_round_ps * (WARMUP_STEPS - step) / ROUND_STEPS;
	} else {
		traffic->batch = (step - WARMUP_STEPS - 1) / STEPS_PER_BATCH;
		end_ps += traffic->duration_ps * (step - WARMUP_STEPS) / MEASURED_STEPS;
	}
	network_schedule(traffic, end_ps, EVENT_END_OF_STEP, NULL);
}

/*
 * With one queue pair to a host and nothing but the link to wait for, it makes no difference when
 * an adapter fetches a packet, or when the message leaves the send queue.
 */
static bool adapters_keep_order(const struct traffic *traffic)
{
	const struct traffic_setup *setup = &traffic->setup;

	return setup->class_count == 1 && setup->classes->service == SERVICE_UD &&
	       setup->bus.gbps == 0 && !setup->cpu_per_message_ps && !setup->cpu_per_byte_ps &&
	       !traffic->congestion;
}

int traffic_create(const struct data_path *path, const struct traffic_setup *setup,
		   struct traffic **result, struct error *error)
{
	if (setup->cpu_per_byte_ps > PS_PER_US)
		return error_set(error, -EINVAL,
				 "cpu-per-byte: more than 1us is not a processor's");
	struct traffic *traffic = xcalloc(1, sizeof(*traffic));

	traffic->path = *path;
	traffic->topology = path->tables->topology;
	traffic->setup = *setup;
	traffic->chance_rng.state = ~setup->seed;
	traffic->agenda = agenda_create(&(struct agenda_preview){ prefetch_events, traffic });
	network_create(traffic);
	int status = adapters_create(traffic, error);

	if (!status)
		status = congestion_model_create(traffic, error);
	if (!status)
		status = workloads_create(traffic, error);
	if (!status)
		status = plan_run(traffic, error);
	if (status) {
		traffic_destroy(traffic);
		return status;
	}
	traffic->adapters_can_book = adapters_keep_order(traffic);
	workloads_start(traffic);
	begin_step(traffic);
	*result = traffic;
	return 0;
}

void traffic_destroy(struct traffic *traffic)
{
	agenda_destroy(traffic->agenda);
	transport_destroy(traffic);
	workloads_destroy(traffic);
	congestion_model_destroy(traffic);
	adapters_destroy(traffic);
	network_destroy(traffic);
	pool_clear(&traffic->pool.memory);
	pool_clear(&traffic->messages);
	free(traffic->deadlock);
	free(traffic);
}

static void dispatch(struct traffic *traffic, const struct agenda_event *event)
{
	switch ((enum event_kind)event->kind) {
	case EVENT_HEAD_AT_SWITCH:
		prefetch_after_head(traffic, event->target);
		switch_on_head(traffic, event->target);
		break;
	case EVENT_CAN_CUT_THROUGH:
		switch_on_can_cut_through(traffic, event->target);
		break;
	case EVENT_FIRST_IN_FIFO:
		switch_on_first_in_fifo(traffic, event->target);
		break;
	case EVENT_MATCH:
		switch_on_match(traffic, event->target);
		break;
	case EVENT_TAIL_AT_ADAPTER:
		prefetch_after_tail(traffic, event->target);
		adapter_on_tail(traffic, event->target);
		break;
	case EVENT_FETCHED:
		adapter_on_fetched(traffic, event->target, event->amount);
		break;
	case EVENT_DELAY_OVER:
		adapter_on_delay_over(traffic, event->target);
		break;
	case EVENT_SENT:
		prefetch_after_sent(traffic, event->target);
		link_on_sent(traffic, event->target);
		break;
	case EVENT_CREDITS:
		prefetch_after_credits(traffic, event->target);
		link_on_credits(traffic, event->target, event->amount);
		break;
	case EVENT_LIFETIME:
		link_on_lifetime(traffic, event->target);
		break;
	case EVENT_SOURCE_DUE:
		prefetch_after_source(traffic, event->target);
		workload_on_due(traffic, event->target);
		break;
	case EVENT_SOURCE_PROMPTED:
		workload_on_prompt(traffic, event->target);
		break;
	case EVENT_POSTED:
		transport_post(traffic, event->target);
		break;
	case EVENT_ACK_TIMERS:
		transport_on_ack_timers(traffic);
		break;
	case EVENT_END_OF_STEP:
		break;
	}
}

static void forget_warmup(struct traffic *traffic)
{
	traffic->marked_packets = 0;
	memset(traffic->drops, 0, sizeof(traffic->drops));
	for (size_t i = 0; i < network_lane_count(traffic); i++)
		if (traffic->lanes[i].link)
			link_reset_meters(traffic, &traffic->lanes[i]);
	for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
		struct host *host = &traffic->hosts[rank];

		host->sent_bytes = host->received_bytes = 0;
		host_cost_reset_meter(&host->cost, traffic->now_ps);
	}
	for (unsigned int i = 0; i < traffic->setup.class_count; i++)
		memset(&traffic->workloads[i].meter, 0, sizeof(struct meter));
}

static bool clearly_exceeds(uint64_t count, uint64_t other, uint64_t population)
{
	return (double)count > UNSETTLED_RATIO * (double)other + 3 * sqrt((double)population);
}

static uint64_t packets_entered(const struct traffic *traffic)
{
	return traffic->pool.made -
	       MIN(adapters_count_early_packets(traffic), traffic->pool.made - traffic->pool.ended);
}

/* Whether, in the last round, buffers were still filling or congestion was still spreading. */
static bool is_unsettled(const struct traffic *traffic)
{
	uint64_t entered = packets_entered(traffic);
	uint64_t made = entered - MIN(entered, traffic->made_before_round);
	uint64_t ended = traffic->pool.ended - traffic->ended_before_round;

	return clearly_exceeds(made, ended, entered - traffic->pool.ended) ||
	       clearly_exceeds(traffic->ended_in_previous_round, ended, 2 * ended);
}

/*
 * A search visits every waiting packet, so among millions it is put off until it costs little
 * beside the simulation since the last. A deadlock lasts, so the search at the end misses none.
 */
static bool is_deadlock_search_due(const struct traffic *traffic)
{
	uint64_t held = traffic->pool.made - traffic->pool.ended;

	if (traffic->deadlock || traffic->steps_done % STEPS_PER_DEADLOCK_SEARCH)
		return false;
	return traffic->steps_done == ALL_STEPS || held <= CHEAP_SEARCH_PACKETS ||
	       traffic->packet_hops - traffic->hops_at_deadlock_search >=
		       HOPS_PER_SEARCHED_PACKET * held;
}

static void end_step(struct traffic *traffic)
{
	if (++traffic->steps_done == WARMUP_STEPS && traffic->setup.warmup_ps == NEVER &&
	    traffic->warmup_ps < WARMUP_MAX_DURATIONS * traffic->duration_ps &&
	    is_unsettled(traffic)) {
		traffic->warmup_ps += traffic->warmup_round_ps;
		traffic->steps_done -= ROUND_STEPS;
	}
	if (traffic->steps_done == WARMUP_STEPS - ROUND_STEPS) {
		traffic->ended_in_previous_round =
			traffic->pool.ended - traffic->ended_before_round;
		traffic->made_before_round = packets_entered(traffic);
		traffic->ended_before_round = traffic->pool.ended;
	}
	if (traffic->steps_done == WARMUP_STEPS)
		forget_warmup(traffic);
	if (is_deadlock_search_due(traffic)) {
		deadlock_search(traffic);
		traffic->hops_at_deadlock_search = traffic->packet_hops;
	}
	if (traffic->congestion)
		congestion_forget_calm_flows(traffic);
	if (traffic->steps_done < ALL_STEPS)
		begin_step(traffic);
}

int traffic_advance(struct traffic *traffic, double *done, struct error *error)
{
	for (unsigned int count = 0; count < EVENTS_PER_CALL; count++) {
		const struct agenda_event *event = agenda_take(traffic->agenda);

		traffic->now_ps = event->time_ps;
		if (event->kind == EVENT_END_OF_STEP) {
			end_step(traffic);
			break;
		}
		dispatch(traffic, event);
	}
	*done = traffic->steps_done == ALL_STEPS ?
			1 :
			(double)traffic->now_ps /
				(double)(traffic->warmup_ps + traffic->duration_ps + 1);
	if (traffic->pool.made - traffic->pool.ended > MAX_PACKETS_HELD ||
	    traffic->open_messages > MAX_MESSAGES_HELD)
		return error_set(
			error, -E2BIG,
			"more than %d packets or %d messages are waiting at once: give a smaller buffer or depth, or a larger payload",
			MAX_PACKETS_HELD, MAX_MESSAGES_HELD);
	return 0;
}
