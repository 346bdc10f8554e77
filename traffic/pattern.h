/* Traffic patterns: which hosts send, and to whom. */
#ifndef TRAFFIC_PATTERN_H
#define TRAFFIC_PATTERN_H

#include "traffic/workload.h"

/* Fills in the pattern's part of a workload and of its sources. */
int pattern_prepare(const struct traffic *traffic, struct workload *workload, struct rng *rng,
		    struct error *error);
/* The target of a source's next message; NULL for multicast. */
struct host *pattern_pick(const struct traffic *traffic, struct source *source);

/* Reads the class's file of "FROM TO WEIGHT" lines. The heaviest row sends at the class's rate. */
int matrix_read(const struct traffic *traffic, struct workload *workload, struct error *error);
uint32_t matrix_pick(struct source *source);

#endif
