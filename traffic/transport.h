/*
 * The transport layer: queue pairs, segmentation, sequence numbers, acknowledgements and go-back-N
 * retransmission.
 *
 * A connection, or the end-to-end context of reliable datagrams, exists only while it has work.
 * So memory follows the messages in flight, not the pairs of hosts that have ever talked.
 */
#ifndef TRAFFIC_TRANSPORT_H
#define TRAFFIC_TRANSPORT_H

#include "traffic/adapter.h"
#include "traffic/congestion.h"

struct message {
	struct source *source;
	struct host *target; /* NULL for multicast */
	uint64_t created_ps;
	uint32_t bytes;
	/* Filled in by transport_post(). */
	uint32_t first_psn, end_psn, serial;
	uint8_t sl;
	STAILQ_ENTRY(message) in_queue;
};

void transport_destroy(struct traffic *traffic);

/* Takes a message from the traffic's pool over. Calls workload_on_completion() when it is done. */
void transport_post(struct traffic *traffic, struct message *message);
/* The flow that an end's next packet belongs to. */
struct flow transport_flow_of(const struct pair_end *end);
/* The packet for an end's turn, or NULL. The end may be gone afterwards. */
struct packet *transport_next_packet(struct traffic *traffic, struct pair_end *end);
/* Acts on a packet at its destination. True if it brings data that is new and in order. */
bool transport_receive(struct traffic *traffic, struct packet *packet);
/* For every packet that an adapter made, once it has arrived or been dropped. */
void transport_end_packet(struct traffic *traffic, struct packet *packet);

void transport_on_ack_timers(struct traffic *traffic);

#endif
