#include "traffic/meter.h"

#include <math.h>

#include "base/alloc.h"

/* Student's t for 95%, with one degree of freedom less than there are batches. */
#define STUDENT_T 2.093

enum { BUCKETS_PER_OCTAVE = 1 << METER_BUCKET_BITS };

/* Like a floating-point number: an exponent, and the bits that follow the leading one. */
static unsigned int bucket_of(uint64_t value)
{
	unsigned int shift =
		63U - METER_BUCKET_BITS - (unsigned int)__builtin_clzll(value | BUCKETS_PER_OCTAVE);

	return shift * BUCKETS_PER_OCTAVE + (unsigned int)(value >> shift);
}

static uint64_t bucket_middle(unsigned int bucket)
{
	unsigned int shift = MAX(bucket / BUCKETS_PER_OCTAVE, 1U) - 1;

	return ((uint64_t)(bucket - shift * BUCKETS_PER_OCTAVE) << shift) +
	       (UINT64_C(1) << shift) / 2;
}

static void widen_range(struct meter *meter, uint64_t min_ps, uint64_t max_ps)
{
	meter->min_latency_ps = meter->messages ? MIN(meter->min_latency_ps, min_ps) : min_ps;
	meter->max_latency_ps = MAX(meter->max_latency_ps, max_ps);
}

void meter_add_message(struct meter *meter, unsigned int batch, uint64_t latency_ps)
{
	widen_range(meter, latency_ps, latency_ps);
	meter->messages++;
	meter->batches[batch].messages++;
	meter->batches[batch].latency_ps += (double)latency_ps;
	meter->buckets[bucket_of(latency_ps)]++;
}

void meter_merge(struct meter *sum, const struct meter *part, double receivers)
{
	if (part->messages)
		widen_range(sum, part->min_latency_ps, part->max_latency_ps);
	sum->messages += part->messages;
	sum->retransmitted_packets += part->retransmitted_packets;
	sum->failed_messages += part->failed_messages;
	for (unsigned int i = 0; i < METER_BATCHES; i++) {
		sum->batches[i].wire_bytes += part->batches[i].wire_bytes / receivers;
		sum->batches[i].payload_bytes += part->batches[i].payload_bytes;
		sum->batches[i].messages += part->batches[i].messages;
		sum->batches[i].latency_ps += part->batches[i].latency_ps;
	}
	for (unsigned int i = 0; i < METER_BUCKETS; i++)
		sum->buckets[i] += part->buckets[i];
}

static double percentile_ns(const struct meter *meter, double share)
{
	uint64_t rank = (uint64_t)ceil(share * (double)meter->messages), seen = 0;
	unsigned int bucket = 0;

	if (!meter->messages)
		return NAN;
	while ((seen += meter->buckets[bucket]) < rank)
		bucket++;
	uint64_t value =
		MIN(MAX(bucket_middle(bucket), meter->min_latency_ps), meter->max_latency_ps);

	return (double)value / PS_PER_NS;
}

/* Estimates the sum of amounts over the sum of counts, which need not be equal in each batch. */
static struct estimate estimate_ratio(const double *amounts, const double *counts)
{
	double amount = 0, count = 0, squares = 0;
	unsigned int filled = 0;

	for (unsigned int i = 0; i < METER_BATCHES; i++) {
		amount += amounts[i];
		count += counts[i];
		filled += counts[i] > 0;
	}
	if (!filled)
		return (struct estimate){ NAN, NAN };
	struct estimate estimate = { amount / count, NAN };

	for (unsigned int i = 0; i < METER_BATCHES; i++)
		squares += pow(amounts[i] - estimate.mean * counts[i], 2);
	if (filled >= METER_BATCHES / 2)
		estimate.margin =
			STUDENT_T * sqrt(squares * METER_BATCHES / (METER_BATCHES - 1)) / count;
	/* Batches that are all alike differ by the noise of floating point. */
	if (estimate.margin < 1e-9 * estimate.mean)
		estimate.margin = 0;
	return estimate;
}

void meter_read(const struct meter *meter, uint64_t duration_ps, double capacity_gbps,
		struct flow_result *result)
{
	double load_bits[METER_BATCHES], payload_bits[METER_BATCHES], batch_ns[METER_BATCHES];
	double latency_ns[METER_BATCHES], messages[METER_BATCHES];

	for (unsigned int i = 0; i < METER_BATCHES; i++) {
		load_bits[i] = meter->batches[i].wire_bytes * 8 / capacity_gbps;
		payload_bits[i] = meter->batches[i].payload_bytes * 8;
		batch_ns[i] = (double)duration_ps / METER_BATCHES / PS_PER_NS;
		latency_ns[i] = meter->batches[i].latency_ps / PS_PER_NS;
		messages[i] = meter->batches[i].messages;
	}
	result->accepted_load = estimate_ratio(load_bits, batch_ns);
	result->throughput_gbps = estimate_ratio(payload_bits, batch_ns);
	result->latency_ns = estimate_ratio(latency_ns, messages);
	result->messages = meter->messages;
	result->p50_ns = percentile_ns(meter, 0.5);
	result->p99_ns = percentile_ns(meter, 0.99);
	result->max_ns = meter->messages ? (double)meter->max_latency_ps / PS_PER_NS : NAN;
	result->retransmitted_packets = meter->retransmitted_packets;
	result->failed_messages = meter->failed_messages;
}
