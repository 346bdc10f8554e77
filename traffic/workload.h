/*
 * When hosts send, and how much. A source draws a message only once it can post it, and dates it
 * back to when it was due. So an overload shows in the latency and costs no memory.
 */
#ifndef TRAFFIC_WORKLOAD_H
#define TRAFFIC_WORKLOAD_H

#include "traffic/adapter.h"
#include "traffic/meter.h"

struct matrix_entry {
	uint32_t from, to;
	double weight; /* once the matrix is read, with that of the earlier entries of its row */
};

/* One class on one host. */
struct source {
	struct workload *workload;
	struct host *host;
	struct host *next_target; /* picked early, so that it can be prefetched */
	struct rng rng;
	double due_ps;	    /* of the next message; INFINITY while it waits for another to arrive */
	double interval_ps; /* the mean */
	uint32_t outstanding;
	uint32_t burst_left, prompts;
	bool is_scheduled;
	struct queue_pair *datagram_pair;

	/* Filled in by the pattern. */
	double rate; /* as a share of the class's; 0 if the host does not send */
	uint32_t partner;
	uint32_t row_length;
	const struct matrix_entry *row;
} __attribute__((aligned(64)));

struct workload {
	const struct traffic_class *class;
	unsigned int index;
	struct source *sources; /* by rank */
	double mean_bytes, mean_wire_bytes;

	/* Filled in by the pattern. */
	uint32_t target;
	struct matrix_entry *matrix;
	bool *multicast_ports; /* by port index */
	uint32_t receivers;    /* of each message */

	struct meter meter;
};

/* Completes and checks the classes of the setup. Destroy them after a failure too. */
int workloads_create(struct traffic *traffic, struct error *error);
void workloads_destroy(struct traffic *traffic);
void workloads_start(struct traffic *traffic);
/* A duration that gives steady figures, and is no longer than that needs on a large fabric. */
uint64_t workloads_suggest_duration(const struct traffic *traffic);

/* An upper bound on the packet rate, with a multicast packet counted for each receiver. */
double workloads_packets_per_ps(const struct traffic *traffic);

/* Whether each message waits for another to arrive, instead of following a load. */
static inline bool workload_is_closed(const struct workload *workload)
{
	return workload->class->pattern == PATTERN_PINGPONG ||
	       workload->class->pattern == PATTERN_ALLREDUCE;
}

void workload_on_due(struct traffic *traffic, struct source *source);
void workload_on_prompt(struct traffic *traffic, struct source *source);
/* A message has left the send queue. */
void workload_on_completion(struct traffic *traffic, struct source *source);
/* The application on host will have a whole message at delivered_ps. */
void workload_on_delivery(struct traffic *traffic, struct workload *workload,
			  const struct host *host, uint64_t delivered_ps);

#endif
