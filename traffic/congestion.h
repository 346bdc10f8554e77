/*
 * Congestion control, by the settings that a lab's devices hold. A switch marks packets that leave
 * a long queue. Their receiver sends a notification back. For each notification the sender raises
 * an index into its table of delays, and a timer lowers the index again.
 */
#ifndef TRAFFIC_CONGESTION_H
#define TRAFFIC_CONGESTION_H

#include "traffic/network.h"

/* The packets that share an index: those of a queue pair, or those of a port on one SL. */
struct flow {
	uint32_t sender, receiver; /* ranks; the receiver is NO_INDEX for datagrams */
	uint8_t class_index, sl;
};

/* Leaves traffic->congestion NULL if it is turned off, or if no device marks or delays packets. */
int congestion_model_create(struct traffic *traffic, struct error *error);
void congestion_model_destroy(struct traffic *traffic);

/* The functions below need traffic->congestion to be set. */

/* The longest period of the adapters' timers. */
uint64_t congestion_timer_ps(const struct traffic *traffic);

/* A packet has joined the queue of a lane. */
void congestion_on_queued(struct traffic *traffic, const struct lane *lane,
			  const struct packet *packet);
/* A packet has left the queue, and may get a mark. Its credits are not yet taken from the lane. */
void congestion_on_dequeued(struct traffic *traffic, const struct lane *lane,
			    struct packet *packet);

/* When the flow may send its next packet. */
uint64_t congestion_ready_ps(const struct traffic *traffic, const struct flow *flow);
void congestion_on_sent(struct traffic *traffic, const struct flow *flow, uint32_t wire_bytes);
void congestion_on_notified(struct traffic *traffic, const struct flow *flow);
/* Frees what is kept of flows that are back at their least index. */
void congestion_forget_calm_flows(struct traffic *traffic);

#endif
