/*
 * Measures one class of traffic in constant memory. The run is cut into batches of equal time,
 * whose means give the confidence intervals. Percentiles come from a histogram, to within 0.4%.
 */
#ifndef TRAFFIC_METER_H
#define TRAFFIC_METER_H

#include "traffic/packet.h"
#include "traffic/traffic.h"

enum { METER_BATCHES = 20, METER_BUCKET_BITS = 7, METER_BUCKETS = 64 << METER_BUCKET_BITS };

/* Starts zeroed. */
struct meter {
	struct meter_batch {
		double wire_bytes, payload_bytes;
		double messages, latency_ps;
	} batches[METER_BATCHES];
	uint64_t retransmitted_packets, failed_messages;
	uint64_t messages, min_latency_ps, max_latency_ps;
	uint64_t buckets[METER_BUCKETS];
};

static inline void meter_add_packet(struct meter *meter, unsigned int batch,
				    const struct packet *packet)
{
	meter->batches[batch].wire_bytes += packet->wire_bytes;
	meter->batches[batch].payload_bytes += packet->payload_bytes;
}

void meter_add_message(struct meter *meter, unsigned int batch, uint64_t latency_ps);
/* Adds part to sum. Each packet of part had so many receivers, and counts once in the load. */
void meter_merge(struct meter *sum, const struct meter *part, double receivers);

/* Fills in what was measured. capacity_gbps is the data rate of all the senders' links. */
void meter_read(const struct meter *meter, uint64_t duration_ps, double capacity_gbps,
		struct flow_result *result);

#endif
