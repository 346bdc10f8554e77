/* What the performance manager keeps of each node from one sweep to the next, in a hash table. */
#ifndef SM_PERF_NODE_COUNTERS_H
#define SM_PERF_NODE_COUNTERS_H

#include "base/hash.h"
#include "fabric/topology.h"
#include "sm/perf/tally.h"

struct node_counters {
	uint64_t guid;
	bool has_sources;
	struct counter_sources sources;

	/* In this sweep. */
	bool asked;  /* its ClassPortInfo was requested */
	bool silent; /* it gave no usable answer, so its other ports are not tried */
	bool unread; /* some port of it could not be read */

	UT_hash_handle hh;
	uint8_t port_count;
	struct tally ports[]; /* port 1 first */
};

/* NULL if there is none. */
struct node_counters *node_counters_find(struct node_counters *table, uint64_t guid);

/*
 * Readies the table for a sweep: it then holds the nodes of topology, and only those. Returns
 * them by node index, in an allocated array.
 */
struct node_counters **node_counters_match(struct node_counters **table,
					   const struct topology *topology);

#endif
