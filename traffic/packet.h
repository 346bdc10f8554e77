/* Packets: their sizes on the wire, the pool that they come from, and queues of them. */
#ifndef TRAFFIC_PACKET_H
#define TRAFFIC_PACKET_H

#include "traffic/pool.h"
#include "traffic/setup.h"

enum {
	CREDIT_BLOCK_BYTES = 64,
	PACKET_MIN_BYTES = 26,
	NOTIFICATION_BYTES = 42,
	PACKET_MAX_BLOCKS = 66
};

enum packet_kind {
	PACKET_DATA,
	PACKET_READ_REQUEST,
	PACKET_READ_RESPONSE,
	PACKET_ACK,
	PACKET_NAK,
	PACKET_NOTIFICATION, /* of congestion; its psn holds the SL of the packet that was marked */
};

/* One cache line, for a large fabric holds millions of them. */
struct packet {
	struct packet *next; /* in a packet_queue */
	union {
		struct packet *behind;	/* the next from its input that waits for the same lane */
		struct lane *bound_for; /* until then: see switch_first_lane() */
	};
	struct lane *came_by; /* whose buffer it takes up; NULL in the sending adapter */
	union {
		struct queue_pair *pair; /* NULL for an unreliable datagram */
		struct packet *original; /* if is_copy: the multicast packet in the buffer */
	};
	uint64_t created_ps; /* when its message was due */
	uint32_t psn, message_bytes;
	uint16_t wire_bytes, payload_bytes;
	uint16_t dlid, source_rank;
	uint16_t switch_index; /* of the one that it is in, or else its lane's far_end */
	uint8_t sl : 4, class_index : 4;
	uint8_t hops;
	uint8_t input;	  /* the number of the switch port that it came in by */
	uint8_t copies;	  /* of an original: those that have yet to leave */
	uint8_t marks;	  /* for the deadlock search; otherwise 0 */
	uint8_t kind : 3; /* enum packet_kind */
	bool is_first : 1, is_last : 1, wants_ack : 1, is_copy : 1;
	bool is_marked : 1; /* by a congested switch */
};

/* With all headers, the padding and both CRCs. The service must not be SERVICE_AUTO. */
uint16_t packet_wire_bytes(const struct packet *packet, const struct traffic_class *class);
/* The same for all the packets that carry a message's data. */
uint64_t packet_message_wire_bytes(uint32_t bytes, uint32_t mtu, const struct traffic_class *class);

static inline uint32_t packet_count(uint32_t message_bytes, uint32_t mtu)
{
	return message_bytes <= mtu ? 1 : (message_bytes + mtu - 1) / mtu;
}

static inline uint32_t packet_blocks(const struct packet *packet)
{
	return (packet->wire_bytes + CREDIT_BLOCK_BYTES - 1U) / CREDIT_BLOCK_BYTES;
}

/* Starts zeroed. */
struct packet_pool {
	struct pool memory;
	uint64_t made, ended;
};

/* For the caller to fill. */
static inline struct packet *packet_take(struct packet_pool *pool)
{
	pool->made++;
	return pool_take(&pool->memory, sizeof(struct packet));
}

/* A copy of model. */
static inline struct packet *packet_make(struct packet_pool *pool, const struct packet *model)
{
	return memcpy(packet_take(pool), model, sizeof(*model));
}

static inline void packet_end(struct packet_pool *pool, struct packet *packet)
{
	pool_give_back(&pool->memory, packet);
	pool->ended++;
}

/* Empty when zeroed. */
struct packet_queue {
	struct packet *first, *last;
};

static inline void packet_queue_push(struct packet_queue *queue, struct packet *packet)
{
	packet->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = packet;
	queue->last = packet;
}

static inline struct packet *packet_queue_pop(struct packet_queue *queue)
{
	struct packet *packet = queue->first;

	queue->first = packet->next;
	return packet;
}

#endif
