#include "traffic/workload.h"

#include <math.h>

#include "base/alloc.h"
#include "traffic/class.h"
#include "traffic/congestion.h"
#include "traffic/pattern.h"
#include "traffic/transport.h"

/* What the default duration aims at. */
enum {
	RUN_PACKETS = 400000,
	SOURCE_MIN_PACKETS = 600,
	CALM_SOURCE_MIN_PACKETS = 200, /* where queues soon reach their steady state */
	RUN_MIN_RELAXATIONS = 30,
	CALM_MIN_BUFFER_BYTES = 32 << 10,
	CALM_MIN_ACKED_BYTES = 1024,
	SOURCE_MAX_MESSAGES = 50000,
	RUN_MIN_MESSAGE_TIMES = 30,
	RUN_MIN_CONGESTION_TIMERS = 100,
};

/* Sizes at evenly spaced quantiles stand for the distribution. */
static void find_mean_sizes(struct workload *workload, uint32_t mtu)
{
	const struct payload *payload = &workload->class->payload;
	bool is_mix = payload->shape == PAYLOAD_MIX;
	unsigned int count = is_mix ? payload->count : 16384;

	for (unsigned int i = 0; i < count; i++) {
		uint32_t bytes =
			is_mix ? payload->bytes[i] : payload_at(payload, (i + 0.5) / count);
		double share = is_mix ? payload->shares[i] : 1.0 / count;

		workload->mean_bytes += share * bytes;
		workload->mean_wire_bytes +=
			share * (double)packet_message_wire_bytes(bytes, mtu, workload->class);
	}
}

static double message_wire_ps(const struct source *source)
{
	return source->workload->mean_wire_bytes * source->host->link->ps_per_byte;
}

static int create_workload(struct traffic *traffic, unsigned int index, struct error *error)
{
	struct traffic_class *class = &traffic->setup.classes[index];
	struct workload *workload = &traffic->workloads[index];
	/* Each class has its own random numbers, so adding one does not change the others. */
	struct rng rng = { traffic->setup.seed };
	int status = class_complete(class, traffic, error);

	if (status)
		return status;
	rng.state = rng_next(&rng) + index;
	workload->class = class;
	workload->index = index;
	workload->sources = xcalloc_huge(traffic->host_count, sizeof(*workload->sources));
	for (uint32_t rank = 0; rank < traffic->host_count; rank++)
		workload->sources[rank] = (struct source){ .workload = workload,
							   .host = &traffic->hosts[rank],
							   .rng = { rng_next(&rng) },
							   .due_ps = INFINITY };
	find_mean_sizes(workload, traffic->mtu);
	status = pattern_prepare(traffic, workload, &rng, error);
	for (uint32_t rank = 0; !status && rank < traffic->host_count; rank++) {
		struct source *source = &workload->sources[rank];
		double interval_ps = class->interval_ps ? (double)class->interval_ps :
							  message_wire_ps(source) / class->load;

		source->interval_ps = source->rate > 0 ? interval_ps / source->rate : INFINITY;
	}
	return status;
}

int workloads_create(struct traffic *traffic, struct error *error)
{
	unsigned int count = traffic->setup.class_count;

	traffic->workloads = xcalloc(count, sizeof(*traffic->workloads));
	for (unsigned int i = 0; i < count; i++) {
		int status = create_workload(traffic, i, error);

		if (status)
			return count > 1 ? error_set(error, status, "class %u: %s", i + 1,
						     error->text) :
					   status;
	}
	return 0;
}

void workloads_destroy(struct traffic *traffic)
{
	for (unsigned int i = 0; traffic->workloads && i < traffic->setup.class_count; i++) {
		free(traffic->workloads[i].sources);
		free(traffic->workloads[i].matrix);
		free(traffic->workloads[i].multicast_ports);
	}
	free(traffic->workloads);
}

/* Roughly what one message takes on an idle fabric. */
static double message_time_ps(const struct traffic *traffic, const struct source *source)
{
	const struct traffic_setup *setup = &traffic->setup;
	uint32_t bytes = (uint32_t)source->workload->mean_bytes;
	double bus_ps = setup->bus.gbps > 0 ? bytes * physical_ps_per_byte(setup->bus.gbps) : 0;

	return fmax(message_wire_ps(source), bus_ps) + 2.0 * (double)source->host->link->delay_ps +
	       2.0 * (double)host_cost_posting_ps(setup, source->workload->class, bytes);
}

/* Between two messages of a source, on average, if nothing holds it up. */
static double shortest_gap_ps(const struct traffic *traffic, const struct source *source)
{
	return workload_is_closed(source->workload) ?
		       message_time_ps(traffic, source) :
		       fmax(source->interval_ps, message_wire_ps(source));
}

/* Whether the demand on the links is all that can make a class wait. */
static bool is_limited_by_links(const struct traffic *traffic, const struct workload *workload)
{
	const struct traffic_setup *setup = &traffic->setup;
	const struct traffic_class *class = workload->class;

	if (setup->queues != QUEUES_VOQ || setup->buffer_bytes < CALM_MIN_BUFFER_BYTES ||
	    setup->bus.gbps > 0 || setup->cpu_per_message_ps || setup->cpu_per_byte_ps ||
	    setup->loss > 0 || setup->class_count > 1 || traffic->congestion)
		return false;
	/* The buffer has to cover the credits' round trip several times. */
	if ((double)traffic->hosts->link->delay_ps * 4 >
	    traffic->fastest_ps_per_byte * setup->buffer_bytes)
		return false;
	/* The demand leaves out multicast and acknowledgements. */
	return !workload_is_closed(workload) && class->pattern != PATTERN_MULTICAST &&
	       class->arrivals != ARRIVALS_BURSTS && !traffic_class_was_given(class, "depth") &&
	       (class->service == SERVICE_UD ||
		(class->service != SERVICE_RD && workload->mean_bytes >= CALM_MIN_ACKED_BYTES));
}

/*
 * How many packets each source has to send for steady figures. A queue with the utilisation u
 * forgets its state within about 2u / (1 - u)^2 messages, so far from saturation fewer are enough.
 */
static double packets_per_source(const struct traffic *traffic, const struct workload *workload)
{
	double use = traffic->bottleneck.demand;

	if (use >= 1 || !is_limited_by_links(traffic, workload))
		return SOURCE_MIN_PACKETS;
	double relaxation_packets = 2 * use / ((1 - use) * (1 - use)) *
				    packet_count((uint32_t)workload->mean_bytes, traffic->mtu);

	return fmin(fmax(RUN_MIN_RELAXATIONS * relaxation_packets * use, CALM_SOURCE_MIN_PACKETS),
		    SOURCE_MIN_PACKETS);
}

uint64_t workloads_suggest_duration(const struct traffic *traffic)
{
	double enough_ps = INFINITY, least_ps = 0;

	/* The busiest class sets how long is enough, and the slowest message sets a minimum. */
	for (unsigned int i = 0; i < traffic->setup.class_count; i++) {
		const struct workload *workload = &traffic->workloads[i];
		double senders = 0, interval_ps = INFINITY, message_ps = 0;

		for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
			const struct source *source = &workload->sources[rank];

			if (source->rate == 0)
				continue;
			senders += source->rate;
			interval_ps = fmin(interval_ps, shortest_gap_ps(traffic, source));
			message_ps = fmax(message_ps, message_time_ps(traffic, source));
		}
		double packets = fmax(RUN_PACKETS / (senders * workload->receivers),
				      packets_per_source(traffic, workload) / workload->receivers);
		double messages =
			packets / packet_count((uint32_t)workload->mean_bytes, traffic->mtu);

		enough_ps =
			fmin(enough_ps, fmin(fmax(messages, 1), SOURCE_MAX_MESSAGES) * interval_ps);
		least_ps = fmax(least_ps, RUN_MIN_MESSAGE_TIMES * message_ps);
	}
	if (traffic->congestion)
		least_ps = fmax(least_ps,
				RUN_MIN_CONGESTION_TIMERS * (double)congestion_timer_ps(traffic));
	double duration_ps = fmin(fmax(enough_ps, least_ps), TRAFFIC_MAX_TIME_PS);

	return (uint64_t)ceil(duration_ps / PS_PER_US) * PS_PER_US;
}

double workloads_packets_per_ps(const struct traffic *traffic)
{
	double rate = 0;

	for (unsigned int i = 0; i < traffic->setup.class_count; i++) {
		const struct workload *workload = &traffic->workloads[i];
		double packets = packet_count((uint32_t)workload->mean_bytes, traffic->mtu);

		for (uint32_t rank = 0; rank < traffic->host_count; rank++)
			if (workload->sources[rank].rate > 0)
				rate += packets * workload->receivers /
					shortest_gap_ps(traffic, &workload->sources[rank]);
	}
	return rate;
}

static double draw_exponential(struct source *source)
{
	return -log(1 - rng_unit(&source->rng));
}

static double draw_gap_ps(struct source *source)
{
	const struct traffic_class *class = source->workload->class;

	switch (class->arrivals) {
	case ARRIVALS_PERIODIC:
		return source->interval_ps;
	case ARRIVALS_BURSTS:
		if (source->burst_left) {
			source->burst_left--;
			return 0;
		}
		source->burst_left = class->burst - 1;
		return draw_exponential(source) * source->interval_ps * class->burst;
	case ARRIVALS_SLOTTED: {
		/* In every slot of one message's length, all hosts toss a coin at once. */
		double slot_ps = fmax(round(message_wire_ps(source)), 1);
		double chance = slot_ps / source->interval_ps;

		if (chance >= 1)
			return slot_ps;
		return slot_ps * (1 + floor(draw_exponential(source) / -log1p(-chance)));
	}
	default:
		return draw_exponential(source) * source->interval_ps;
	}
}

static void schedule_next(struct traffic *traffic, struct source *source, uint64_t earliest_ps)
{
	if (source->is_scheduled || source->outstanding >= source->workload->class->depth ||
	    source->due_ps > 2.0 * TRAFFIC_MAX_TIME_PS)
		return;
	source->is_scheduled = true;
	source->next_target = pattern_pick(traffic, source);
	network_schedule(traffic, MAX((uint64_t)source->due_ps, earliest_ps), EVENT_SOURCE_DUE,
			 source);
}

void workloads_start(struct traffic *traffic)
{
	for (unsigned int i = 0; i < traffic->setup.class_count; i++) {
		struct workload *workload = &traffic->workloads[i];

		for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
			struct source *source = &workload->sources[rank];

			if (source->rate == 0)
				continue;
			if (workload_is_closed(workload)) {
				workload_on_prompt(traffic, source);
				continue;
			}
			source->due_ps = draw_gap_ps(source);
			/* Hosts do not share a clock. */
			if (workload->class->arrivals == ARRIVALS_PERIODIC)
				source->due_ps *= rng_unit(&source->rng);
			schedule_next(traffic, source, 0);
		}
	}
}

void workload_on_due(struct traffic *traffic, struct source *source)
{
	const struct traffic_class *class = source->workload->class;
	struct message *message = pool_take(&traffic->messages, sizeof(*message));

	message->source = source;
	message->target = source->next_target;
	message->created_ps = (uint64_t)source->due_ps;
	message->bytes = payload_at(&class->payload, rng_unit(&source->rng));
	uint64_t work_ps = host_cost_posting_ps(&traffic->setup, class, message->bytes);
	uint64_t posted_ps = host_cost_use_cpu(&source->host->cost, work_ps, traffic->now_ps);

	if (workload_is_closed(source->workload))
		source->due_ps = --source->prompts ? (double)traffic->now_ps : INFINITY;
	else
		source->due_ps += draw_gap_ps(source);
	source->outstanding++;
	traffic->open_messages++;
	source->is_scheduled = false;
	schedule_next(traffic, source, posted_ps);
	if (posted_ps == traffic->now_ps)
		transport_post(traffic, message);
	else
		network_schedule(traffic, posted_ps, EVENT_POSTED, message);
}

void workload_on_prompt(struct traffic *traffic, struct source *source)
{
	if (!source->prompts++)
		source->due_ps = (double)traffic->now_ps;
	schedule_next(traffic, source, traffic->now_ps);
}

void workload_on_completion(struct traffic *traffic, struct source *source)
{
	source->outstanding--;
	traffic->open_messages--;
	schedule_next(traffic, source, traffic->now_ps);
}

void workload_on_delivery(struct traffic *traffic, struct workload *workload,
			  const struct host *host, uint64_t delivered_ps)
{
	if (workload_is_closed(workload))
		network_schedule(traffic, delivered_ps, EVENT_SOURCE_PROMPTED,
				 &workload->sources[host->rank]);
}
