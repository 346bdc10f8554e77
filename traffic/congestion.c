#include "traffic/congestion.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "traffic/adapter.h"

enum { TIMER_UNIT_PS = 1024000, HIGHEST_THRESHOLD = 15 };

/* Of one lane that leaves a switch. */
struct marker {
	uint32_t queued_blocks;
	uint32_t threshold_blocks; /* 0 if it marks nothing */
	uint16_t marking_rate;
	uint8_t least_packet_blocks;
	bool marks_as_victim;
};

struct throttle {
	uint64_t key;
	const struct lab_congestion_sl *settings;
	uint32_t index;
	uint64_t index_set_ps, ready_ps;
	UT_hash_handle hh;
};

struct congestion_model {
	struct marker *markers;			/* parallel to the lanes */
	const struct lab_congestion **adapters; /* by rank */
	struct throttle *throttles;		/* of the flows that are or were lately delayed */
	uint64_t timer_ps;
};

/* True if the port marks packets. A threshold of 15 is a sixteenth of a buffer. */
static bool set_up_markers(const struct traffic *traffic, struct marker *markers, uint32_t port)
{
	const struct node *node = topology_node_of(traffic->topology, port);
	const struct lab_congestion *settings = lab_congestion(traffic->path.lab, node->first_port);

	if (!traffic->links[port].is_from_switch || !settings->threshold)
		return false;
	/* Packets are marked as they leave the queue, so they have to pass through it. */
	traffic->links[port].lanes->bookable_sls = 0;
	for (unsigned int vl = 0; vl < traffic->vls; vl++)
		markers[(size_t)port * traffic->vls + vl] = (struct marker){
			.threshold_blocks =
				MAX(traffic->buffer_blocks *
					    (HIGHEST_THRESHOLD + 1U - settings->threshold) /
					    (HIGHEST_THRESHOLD + 1),
				    1U),
			.marking_rate = settings->marking_rate,
			.least_packet_blocks = settings->packet_size,
			.marks_as_victim = lab_port_mask_has(settings->victim_mask,
							     traffic->topology->ports[port].number),
		};
	return true;
}

int congestion_model_create(struct traffic *traffic, struct error *error)
{
	bool has_effect = false;

	if (traffic->setup.congestion_control != ANSWER_NO && traffic->path.lab) {
		struct congestion_model *model = traffic->congestion = xcalloc(1, sizeof(*model));

		model->markers = xcalloc(network_lane_count(traffic), sizeof(*model->markers));
		model->adapters =
			xcalloc(traffic->host_count, sizeof(const struct lab_congestion *));
		for (uint32_t port = 0; port < traffic->topology->port_count; port++)
			has_effect |= set_up_markers(traffic, model->markers, port);
		for (uint32_t rank = 0; rank < traffic->host_count; rank++) {
			const struct lab_congestion *settings =
				lab_congestion(traffic->path.lab, traffic->hosts[rank].link->port);

			model->adapters[rank] = settings;
			for (unsigned int sl = 0; sl < SL_COUNT; sl++) {
				has_effect |= settings->sls[sl].least_index != 0;
				model->timer_ps =
					MAX(model->timer_ps,
					    (uint64_t)TIMER_UNIT_PS * settings->sls[sl].timer);
			}
		}
	}
	if (!has_effect)
		congestion_model_destroy(traffic);
	if (!has_effect && traffic->setup.congestion_control == ANSWER_YES)
		return error_set(
			error, -EINVAL,
			"congestion-control needs a lab whose switches mark packets: run ibsmd "
			"there first, with congestion_control and a threshold");
	return 0;
}

void congestion_model_destroy(struct traffic *traffic)
{
	struct congestion_model *model = traffic->congestion;

	if (!model)
		return;
	HASH_FREE_ALL(model->throttles, free);
	free(model->markers);
	free(model->adapters);
	free(model);
	traffic->congestion = NULL;
}

uint64_t congestion_timer_ps(const struct traffic *traffic)
{
	return traffic->congestion->timer_ps;
}

void congestion_on_queued(struct traffic *traffic, const struct lane *lane,
			  const struct packet *packet)
{
	traffic->congestion->markers[lane - traffic->lanes].queued_blocks += packet_blocks(packet);
}

static bool can_be_marked(const struct marker *marker, const struct packet *packet)
{
	return packet->payload_bytes && packet->dlid < LID_MULTICAST_BASE &&
	       packet_blocks(packet) >= marker->least_packet_blocks;
}

void congestion_on_dequeued(struct traffic *traffic, const struct lane *lane, struct packet *packet)
{
	struct marker *marker = &traffic->congestion->markers[lane - traffic->lanes];
	/* A port that is short of credits only suffers from congestion further on. */
	bool is_victim = lane->credits < 2 * packet_blocks(packet);

	marker->queued_blocks -= packet_blocks(packet);
	if (!marker->threshold_blocks || marker->queued_blocks < marker->threshold_blocks ||
	    (is_victim && !marker->marks_as_victim) || !can_be_marked(marker, packet))
		return;
	/* The gaps are random, since a fixed one would keep hitting the same inputs. */
	if (marker->marking_rate && rng_below(&traffic->chance_rng, marker->marking_rate + 1U))
		return;
	traffic->marked_packets += !packet->is_marked;
	packet->is_marked = true;
}

static uint64_t key_of(const struct congestion_model *model, const struct flow *flow)
{
	uint64_t key = (uint64_t)flow->sender << 48 | (uint64_t)flow->sl << 40;

	return model->adapters[flow->sender]->throttles_by_sl ?
		       key :
		       key | (uint64_t)flow->class_index << 32 | flow->receiver;
}

static struct throttle *find_throttle(const struct congestion_model *model, const struct flow *flow)
{
	uint64_t key = key_of(model, flow);
	struct throttle *throttle;

	HASH_FIND(hh, model->throttles, &key, sizeof(key), throttle);
	return throttle;
}

static struct throttle *add_throttle(struct congestion_model *model, const struct flow *flow)
{
	struct throttle *throttle = xmalloc(sizeof(*throttle));
	const struct lab_congestion_sl *settings = &model->adapters[flow->sender]->sls[flow->sl];

	*throttle = (struct throttle){ .key = key_of(model, flow),
				       .settings = settings,
				       .index = settings->least_index };
	HASH_ADD(hh, model->throttles, key, sizeof(throttle->key), throttle);
	return throttle;
}

/* Makes up for the timer's ticks since the index was last set, so that no tick needs an event. */
static void follow_timer(struct throttle *throttle, uint64_t now_ps)
{
	uint64_t period_ps = (uint64_t)TIMER_UNIT_PS * throttle->settings->timer;
	/* Hosts do not share a clock. */
	uint64_t phase_ps =
		period_ps ? rng_next(&(struct rng){ throttle->key >> 40 }) % period_ps : 0;
	uint64_t ticks = period_ps ? (now_ps + phase_ps) / period_ps -
					     (throttle->index_set_ps + phase_ps) / period_ps :
				     0;

	throttle->index -= (uint32_t)MIN(ticks, throttle->index - throttle->settings->least_index);
	throttle->index_set_ps = now_ps;
}

uint64_t congestion_ready_ps(const struct traffic *traffic, const struct flow *flow)
{
	const struct throttle *throttle = find_throttle(traffic->congestion, flow);

	return throttle ? throttle->ready_ps : 0;
}

void congestion_on_sent(struct traffic *traffic, const struct flow *flow, uint32_t wire_bytes)
{
	struct congestion_model *model = traffic->congestion;
	const struct lab_congestion *adapter = model->adapters[flow->sender];
	struct throttle *throttle = find_throttle(model, flow);

	if (!throttle && !adapter->sls[flow->sl].least_index && !adapter->delays[0].multiplier)
		return;
	if (!throttle)
		throttle = add_throttle(model, flow);
	follow_timer(throttle, traffic->now_ps);

	struct lab_congestion_delay delay =
		adapter->delays[MIN(throttle->index, adapter->highest_index)];
	uint64_t wire_ps =
		physical_transfer_ps(traffic->hosts[flow->sender].link->ps_per_byte, wire_bytes);

	if (delay.multiplier)
		throttle->ready_ps =
			traffic->now_ps + wire_ps + (wire_ps >> delay.shift) * delay.multiplier;
}

void congestion_on_notified(struct traffic *traffic, const struct flow *flow)
{
	struct congestion_model *model = traffic->congestion;
	struct throttle *throttle = find_throttle(model, flow);

	if (!throttle)
		throttle = add_throttle(model, flow);
	follow_timer(throttle, traffic->now_ps);
	throttle->index = MAX(MIN(throttle->index + throttle->settings->increase,
				  model->adapters[flow->sender]->highest_index),
			      throttle->settings->least_index);
}

void congestion_forget_calm_flows(struct traffic *traffic)
{
	struct congestion_model *model = traffic->congestion;
	struct throttle *throttle, *next;

	HASH_ITER(hh, model->throttles, throttle, next) {
		follow_timer(throttle, traffic->now_ps);
		if (throttle->index == throttle->settings->least_index &&
		    throttle->ready_ps <= traffic->now_ps) {
			HASH_DEL(model->throttles, throttle);
			free(throttle);
		}
	}
}
