/*
 * Who sends to whom in a job, by the ranks of its servers. A job has up to two phases, which are
 * taken to run one at a time: single flows along each rail, and an all-to-all among all its ports.
 */
#ifndef ROUTING_JOBS_JOB_PATTERN_H
#define ROUTING_JOBS_JOB_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define DEFAULT_JOB_PATTERN "ring,all-to-all"

enum { JOB_MAX_FLOWS = 1 << 18 };

enum job_phase { JOB_FLOWS, JOB_ALL_TO_ALL, JOB_PHASES };

struct job_flow {
	uint32_t from, to;
	uint32_t stride; /* of its ring, or 0; a ring skips servers that lack the rail */
	uint32_t parts;	 /* its rate is the line rate divided by this */
};

struct job_pattern {
	char *text; /* the words as they were given, in lower case and joined by commas */
	bool has_phase[JOB_PHASES];
	struct job_flow *flows; /* sorted by receiver, each once */
	size_t flow_count;
};

/*
 * Reads words that commas or spaces separate: ring, ring:STRIDE, tree, all-to-all, and FROM:TO for
 * one flow. After a failure there is nothing to clear.
 */
int job_pattern_parse(const char *text, uint32_t server_count, struct job_pattern *pattern,
		      struct error *error);
void job_pattern_clear(struct job_pattern *pattern);

#endif
