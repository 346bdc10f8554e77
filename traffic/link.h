/* The link layer: SL-to-VL mapping, credits, turns on the cable and the head-of-queue lifetime. */
#ifndef TRAFFIC_LINK_H
#define TRAFFIC_LINK_H

#include "base/alloc.h"
#include "traffic/network.h"

/* NULL if the link drops that SL. */
static inline struct lane *link_lane_for(const struct link *link, unsigned int input,
					 unsigned int sl)
{
	unsigned int vl =
		sl2vl_lookup(link->sl2vl_by_input ? link->sl2vl_by_input[input] : link->sl2vl, sl);

	return vl < link->lane_count ? &link->lanes[vl] : NULL;
}

/* The inputs that have packets for a lane take turns. */
void link_enqueue(struct traffic *traffic, struct lane *lane, struct packet *packet);
/* For a switch that picks the input itself. The link must be idle. */
void link_send_from(struct traffic *traffic, struct link *link, unsigned int input);

/*
 * Room in the lane's buffer becomes free at freed_ps, and the sender gets the credits a cable delay
 * later. A sender that cannot run out before then gets them now, which saves an event.
 */
static inline void link_return_credits(struct traffic *traffic, struct lane *lane, uint32_t blocks,
				       uint64_t freed_ps)
{
	uint64_t heard_ps = freed_ps + traffic->setup.cable_delay_ps;
	double most_used =
		(double)(int64_t)(heard_ps - traffic->now_ps) * traffic->most_blocks_per_ps;

	if (lane->credits >= most_used + 2 * PACKET_MAX_BLOCKS)
		lane->credits += blocks;
	else
		agenda_add(traffic->agenda, heard_ps, lane, EVENT_CREDITS, blocks);
}

static inline bool link_is_busy(const struct traffic *traffic, const struct link *link)
{
	return link->lanes->awaits_sent || traffic->now_ps < link->lanes->sent_ps;
}

/* Puts a packet on a lane from start_ps on, and has it arrive. first is the link's first lane. */
static inline void link_carry(struct traffic *traffic, struct lane *first, struct lane *lane,
			      struct packet *packet, uint64_t start_ps)
{
	uint64_t wire_ps = physical_transfer_ps(lane->ps_per_byte, packet->wire_bytes);
	/* Arithmetic, since the processor cannot predict a branch on the kind of the far end. */
	unsigned int awaits_tail = !lane->ends_at_switch;

	lane->credits -= packet_blocks(packet);
	lane->busy_ps += wire_ps;
	lane->packets++;
	traffic->packet_hops++;
	first->start_ps = start_ps;
	first->sent_ps = start_ps + wire_ps;
	packet->came_by = lane;
	packet->bound_for = NULL;
	packet->input = lane->to_number;
	packet->switch_index = lane->far_end;
	network_schedule(traffic, start_ps + lane->delay_ps + awaits_tail * wire_ps,
			 awaits_tail ? EVENT_TAIL_AT_ADAPTER : EVENT_HEAD_AT_SWITCH, packet);
}

/*
 * While credits are plenty and no input has two packets waiting, inputs that take turns are served
 * in the order of arrival. A packet's time on the cable is then known as it arrives, and is booked
 * at once, which saves the queue and an event.
 *
 * This tells whether a link's first lane can book a packet. It cannot while any is queued, for that
 * one either awaits EVENT_SENT or lacks credits. So the queue itself is seldom read.
 */
static inline bool link_can_book(const struct traffic *traffic, const struct lane *lane,
				 unsigned int sl, uint32_t blocks)
{
	return lane->bookable_sls >> sl & 1 && !lane->awaits_sent &&
	       lane->credits >= traffic->buffer_blocks / 2 + blocks &&
	       (lane->credits >= PACKET_MAX_BLOCKS || !lane->waiting.first);
}

static inline void link_book(struct traffic *traffic, struct lane *lane, struct packet *packet)
{
	link_carry(traffic, lane, lane, packet, MAX(lane->sent_ps, traffic->now_ps));
}

/* Tells an adapter that its last packet is out: now if it is, or else by EVENT_SENT. */
void link_report_sent(struct traffic *traffic, struct link *link);

/* Draws whether a packet that arrives was damaged on its cable. */
static inline bool link_draw_loss(struct traffic *traffic)
{
	return traffic->setup.loss > 0 && rng_unit(&traffic->chance_rng) < traffic->setup.loss;
}

/* Ends a packet that will not arrive, and counts it on lane, which may be NULL. */
void link_drop(struct traffic *traffic, struct packet *packet, struct lane *lane,
	       enum drop_reason reason);

void link_on_sent(struct traffic *traffic, struct link *link);
void link_on_credits(struct traffic *traffic, struct lane *lane, uint32_t blocks);
void link_on_lifetime(struct traffic *traffic, struct lane *lane);

/* Forgets what was measured so far. */
void link_reset_meters(const struct traffic *traffic, struct lane *lane);
struct lane_result link_read_meters(const struct traffic *traffic, const struct lane *lane);

#endif
