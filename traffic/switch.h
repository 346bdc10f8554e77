/*
 * A cut-through switch with a buffer for each input and VL. Its queues decide which of the
 * buffered packets may leave:
 *
 *   fifo     only the oldest of each buffer;
 *   voq      the oldest for each output, several at once, as in an output-queued switch;
 *   matched  the same, but one at a time from an input, by maximum-weight matching.
 */
#ifndef TRAFFIC_SWITCH_H
#define TRAFFIC_SWITCH_H

#include "traffic/link.h"

/* The number of the port that the table names. 0, which has no cable, if there is no such port. */
static inline size_t switch_route(const struct traffic *traffic, uint32_t index, uint16_t lid)
{
	size_t number = *forwarding_entry(&traffic->forwarding, index, lid);

	return number > traffic->switches[index].port_count ? 0 : number;
}

/* NULL if the table names no port with a cable. */
static inline struct link *switch_output(const struct traffic *traffic, uint32_t index,
					 uint16_t lid)
{
	struct link *output = &traffic->switches[index].outputs[switch_route(traffic, index, lid)];

	return output->lane_count ? output : NULL;
}

/*
 * Of the output for a unicast packet that is not queued yet. Without a cable, the lane is zeroed.
 * The packet remembers the answer, since prefetching asks first.
 */
static inline struct lane *switch_first_lane(const struct traffic *traffic, struct packet *packet)
{
	if (!packet->bound_for) {
		size_t number = switch_route(traffic, packet->switch_index, packet->dlid);

		packet->bound_for =
			&traffic->switches[packet->switch_index].lanes[number * traffic->vls];
	}
	return packet->bound_for;
}

static inline uint32_t switch_input_bit(const struct packet *packet)
{
	return 1U << packet->input % 32;
}

/* The bits of the inputs whose booked packets may not have begun. */
static inline uint32_t switch_waiting_inputs(const struct traffic *traffic, const struct lane *lane)
{
	return lane->booked_inputs * (lane->start_ps > traffic->now_ps);
}

/* lane is the packet's switch_first_lane(). */
static inline bool switch_can_book(const struct traffic *traffic, const struct lane *lane,
				   const struct packet *packet)
{
	return link_can_book(traffic, lane, packet->sl, packet_blocks(packet)) &&
	       !(switch_waiting_inputs(traffic, lane) & switch_input_bit(packet));
}

/* Separates a packet that leaves or is dropped from the room that it took up. */
static inline struct buffer_hold switch_take_hold(struct packet *packet)
{
	struct buffer_hold hold = { packet->came_by, NULL, packet_blocks(packet) };

	if (packet->is_copy) {
		hold.original = packet->original;
		packet->is_copy = false;
		packet->pair = NULL;
	}
	return hold;
}

/* Like link_drop(), for a packet in a switch's buffer. */
void switch_drop(struct traffic *traffic, struct packet *packet, struct lane *lane,
		 enum drop_reason reason);
/* With matched queues: an output is idle, and may have something to send. */
void switch_request_match(struct traffic *traffic, const struct link *output);

void switch_on_head(struct traffic *traffic, struct packet *packet);
void switch_on_can_cut_through(struct traffic *traffic, struct packet *packet);
void switch_on_first_in_fifo(struct traffic *traffic, struct packet *packet);
void switch_on_sent(struct traffic *traffic, const struct buffer_hold *hold);
void switch_on_match(struct traffic *traffic, struct switch_state *state);

#endif
