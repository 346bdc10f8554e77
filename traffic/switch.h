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

#include "traffic/network.h"

/* NULL if the table names no port with a cable. */
static inline struct link *switch_output(const struct switch_state *state, uint16_t lid)
{
	unsigned int number = state->lft[lid];

	if (number > state->port_count || !state->outputs[number].lane_count)
		return NULL;
	return &state->outputs[number];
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
