#include "traffic/packet.h"

#include <assert.h>

#include "base/alloc.h"

enum {
	LRH_BYTES = 8,	 /* local route header */
	GRH_BYTES = 40,	 /* global route header, which multicast requires */
	BTH_BYTES = 12,	 /* base transport header */
	RDETH_BYTES = 4, /* reliable datagram */
	DETH_BYTES = 8,	 /* datagram */
	RETH_BYTES = 16, /* RDMA */
	AETH_BYTES = 4,	 /* acknowledgement */
	ICRC_BYTES = 4,
	VCRC_BYTES = 2,
};

static_assert(sizeof(struct packet) <= 64, "a packet must fit a cache line");
static_assert(TRAFFIC_MAX_CLASSES <= 16, "a packet has four bits for its class");

uint16_t packet_wire_bytes(const struct packet *packet, const struct traffic_class *class)
{
	bool is_request = packet->kind == PACKET_DATA || packet->kind == PACKET_READ_REQUEST;
	unsigned int bytes = LRH_BYTES + BTH_BYTES + ICRC_BYTES + VCRC_BYTES;

	if (class->pattern == PATTERN_MULTICAST)
		bytes += GRH_BYTES;
	if (class->service == SERVICE_RD)
		bytes += RDETH_BYTES;
	if (is_request && (class->service == SERVICE_RD || class->service == SERVICE_UD))
		bytes += DETH_BYTES;
	if (is_request && class->operation != OPERATION_SEND && packet->is_first)
		bytes += RETH_BYTES;
	if (!is_request && (packet->is_first || packet->is_last))
		bytes += AETH_BYTES;
	return (uint16_t)(bytes + roundup(packet->payload_bytes, 4U));
}

uint64_t packet_message_wire_bytes(uint32_t bytes, uint32_t mtu, const struct traffic_class *class)
{
	uint32_t count = packet_count(bytes, mtu);
	struct packet middle = {
		.kind = class->operation == OPERATION_READ ? PACKET_READ_RESPONSE : PACKET_DATA,
		.payload_bytes = (uint16_t)mtu,
	};
	struct packet first = middle, last = middle;

	first.is_first = true;
	last.is_first = count == 1;
	last.is_last = true;
	last.payload_bytes = (uint16_t)(bytes - (count - 1) * mtu);
	if (count == 1)
		return packet_wire_bytes(&last, class);
	return (uint64_t)(count - 2) * packet_wire_bytes(&middle, class) +
	       packet_wire_bytes(&first, class) + packet_wire_bytes(&last, class);
}
