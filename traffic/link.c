#include "traffic/link.h"

#include "base/alloc.h"
#include "traffic/adapter.h"
#include "traffic/arbiter.h"
#include "traffic/congestion.h"
#include "traffic/switch.h"
#include "traffic/transport.h"

/* After a change to the first packet or to the credits. */
static inline void update_stall(const struct traffic *traffic, struct lane *lane)
{
	const struct packet *first = lane->waiting.first;
	bool is_stalled = first && packet_blocks(first) > lane->credits;

	if (is_stalled == (lane->stalled_since_ps != NEVER))
		return;
	if (!is_stalled)
		lane->stall_ps += traffic->now_ps - lane->stalled_since_ps;
	lane->stalled_since_ps = is_stalled ? traffic->now_ps : NEVER;
}

static inline bool is_ready(const struct lane *lane)
{
	return lane->waiting.first && lane->stalled_since_ps == NEVER;
}

/* One timer a lane is enough: when it fires early for a later packet, it is set again. */
static void watch_lifetime(struct traffic *traffic, struct lane *lane)
{
	if (lane->lifetime_is_running || !lane->waiting.first)
		return;
	lane->lifetime_is_running = true;
	network_schedule(traffic, lane->first_since_ps + lane->link->hoq_life_ps, EVENT_LIFETIME,
			 lane);
}

static inline void note_new_first(struct traffic *traffic, struct lane *lane)
{
	update_stall(traffic, lane);
	if (lane->has_lifetime) {
		lane->first_since_ps = traffic->now_ps;
		watch_lifetime(traffic, lane);
	}
}

/* The next packet of the same input goes to the back of the line. */
static inline struct packet *take_first(struct traffic *traffic, struct lane *lane)
{
	struct packet *packet = packet_queue_pop(&lane->waiting);

	if (traffic->congestion)
		congestion_on_dequeued(traffic, lane, packet);
	if (packet->behind)
		packet_queue_push(&lane->waiting, packet->behind);
	else
		lane->input_tails[packet->input] = NULL;
	return packet;
}

static inline void await_sent(struct traffic *traffic, struct link *link)
{
	if (!link->lanes->awaits_sent)
		network_schedule(traffic, link->lanes->sent_ps, EVENT_SENT, link);
	link->lanes->awaits_sent = true;
}

static void transmit(struct traffic *traffic, struct lane *lane, struct packet *packet)
{
	struct link *link = lane->link;

	if (link->arbiter)
		arbiter_charge(link->arbiter, packet->wire_bytes);
	link->last_vl = lane->vl;
	link->hold = switch_take_hold(packet);
	link_carry(traffic, link->lanes, lane, packet, traffic->now_ps);
	if (!link->is_from_switch) {
		link->owes_sent = true;
		if (adapter_has_backlog(traffic, link))
			await_sent(traffic, link);
	} else if (traffic->setup.queues == QUEUES_VOQ && !link->hold.original) {
		link_return_credits(traffic, link->hold.lane, link->hold.blocks,
				    link->lanes->sent_ps);
		link->hold.lane = NULL;
	} else {
		await_sent(traffic, link);
	}
}

void link_report_sent(struct traffic *traffic, struct link *link)
{
	if (link_is_busy(traffic, link)) {
		await_sent(traffic, link);
		return;
	}
	link->owes_sent = false;
	adapter_count_sent(traffic, link);
}

static inline void send_one_of(struct traffic *traffic, struct link *link, unsigned int ready_vls)
{
	if (!ready_vls)
		return;
	int vl = link->arbiter ? arbiter_choose(link->arbiter, ready_vls) : 0;

	if (vl < 0)
		return;
	transmit(traffic, &link->lanes[vl], take_first(traffic, &link->lanes[vl]));
	note_new_first(traffic, &link->lanes[vl]);
	if (link->lanes[vl].waiting.first || ready_vls != 1U << vl)
		await_sent(traffic, link);
}

static void try_to_send(struct traffic *traffic, struct link *link)
{
	unsigned int ready_vls = 0;

	if (link_is_busy(traffic, link)) {
		await_sent(traffic, link);
		return;
	}
	if (traffic->setup.queues == QUEUES_MATCHED && link->is_from_switch) {
		switch_request_match(traffic, link);
		return;
	}
	for (unsigned int vl = 0; vl < link->lane_count; vl++)
		ready_vls |= (unsigned int)is_ready(&link->lanes[vl]) << vl;
	send_one_of(traffic, link, ready_vls);
}

void link_enqueue(struct traffic *traffic, struct lane *lane, struct packet *packet)
{
	bool was_empty = !lane->waiting.first;

	if (was_empty && !link_is_busy(traffic, lane->link) && !lane->link->arbiter &&
	    packet_blocks(packet) <= lane->credits && traffic->setup.queues != QUEUES_MATCHED) {
		transmit(traffic, lane, packet);
		return;
	}
	if (!lane->input_tails)
		lane->input_tails = xcalloc(lane->link->input_count, sizeof(*lane->input_tails));
	if (traffic->congestion)
		congestion_on_queued(traffic, lane, packet);
	packet->behind = NULL;
	if (was_empty || !lane->input_tails[packet->input])
		packet_queue_push(&lane->waiting, packet);
	else
		lane->input_tails[packet->input]->behind = packet;
	lane->input_tails[packet->input] = packet;
	if (was_empty)
		note_new_first(traffic, lane);
	try_to_send(traffic, lane->link);
}

void link_send_from(struct traffic *traffic, struct link *link, unsigned int input)
{
	unsigned int ready_vls = 0;

	for (unsigned int vl = 0; vl < link->lane_count; vl++) {
		struct lane *lane = &link->lanes[vl];

		if (!lane->waiting.first || !lane->input_tails[input])
			continue;
		while (lane->waiting.first->input != input)
			packet_queue_push(&lane->waiting, packet_queue_pop(&lane->waiting));
		update_stall(traffic, lane);
		ready_vls |= (unsigned int)is_ready(lane) << vl;
	}
	send_one_of(traffic, link, ready_vls);
}

void link_on_sent(struct traffic *traffic, struct link *link)
{
	/* awaits_sent stays set until the packets that this releases have joined the queues. */
	if (link->owes_sent) {
		link->owes_sent = false;
		adapter_count_sent(traffic, link);
		adapter_run(traffic, &traffic->hosts[link->from_rank]);
	} else if (link->hold.lane) {
		switch_on_sent(traffic, &link->hold);
		link->hold.lane = NULL;
	}
	link->lanes->awaits_sent = false;
	try_to_send(traffic, link);
}

void link_on_credits(struct traffic *traffic, struct lane *lane, uint32_t blocks)
{
	lane->credits += blocks;
	if (lane->stalled_since_ps == NEVER && traffic->setup.queues != QUEUES_MATCHED)
		return;
	update_stall(traffic, lane);
	try_to_send(traffic, lane->link);
}

void link_drop(struct traffic *traffic, struct packet *packet, struct lane *lane,
	       enum drop_reason reason)
{
	traffic->drops[reason]++;
	if (lane)
		lane->drops++;
	transport_end_packet(traffic, packet);
}

void link_on_lifetime(struct traffic *traffic, struct lane *lane)
{
	lane->lifetime_is_running = false;
	if (!lane->waiting.first ||
	    traffic->now_ps < lane->first_since_ps + lane->link->hoq_life_ps) {
		watch_lifetime(traffic, lane);
		return;
	}
	switch_drop(traffic, take_first(traffic, lane), lane, DROP_LIFETIME);
	note_new_first(traffic, lane);
	try_to_send(traffic, lane->link);
}

/* The part of busy_ps that lies in the future, since a packet is counted when it starts. */
static uint64_t busy_ahead_ps(const struct traffic *traffic, const struct lane *lane)
{
	return lane->link->last_vl == lane->vl ?
		       MAX(lane->link->lanes->sent_ps, traffic->now_ps) - traffic->now_ps :
		       0;
}

void link_reset_meters(const struct traffic *traffic, struct lane *lane)
{
	lane->busy_ps = busy_ahead_ps(traffic, lane);
	lane->stall_ps = lane->packets = lane->drops = 0;
	if (lane->stalled_since_ps != NEVER)
		lane->stalled_since_ps = traffic->now_ps;
}

struct lane_result link_read_meters(const struct traffic *traffic, const struct lane *lane)
{
	double duration_ps = (double)traffic->duration_ps;
	uint64_t stall_ps = lane->stall_ps;

	if (lane->stalled_since_ps != NEVER)
		stall_ps += traffic->now_ps - lane->stalled_since_ps;
	return (struct lane_result){
		.port = lane->link->port,
		.vl = lane->vl,
		.use = (double)(lane->busy_ps - busy_ahead_ps(traffic, lane)) / duration_ps,
		.stall = (double)stall_ps / duration_ps,
		.packets = lane->packets,
		.drops = lane->drops,
	};
}
