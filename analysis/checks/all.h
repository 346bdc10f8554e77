/* Runs every check of a fabric. */
#ifndef ANALYSIS_CHECKS_ALL_H
#define ANALYSIS_CHECKS_ALL_H

#include "analysis/findings.h"

/*
 * Keeps the findings that depend only on the known topology, so that the next run can reuse them.
 */
struct findings_cache {
	const struct topology *known;
	struct findings rails;
};

void findings_cache_clear(struct findings_cache *cache);

struct findings_input {
	const struct topology *topology;
	/* Optional, for a live fabric: what its ports support, and history_known_topology(). */
	const struct snapshot_port *ports;
	const struct topology *known;
	struct findings_cache *cache; /* optional; it starts zeroed */
};

/* Adds what the cabling and the names show. Safe on any thread. */
void findings_check(struct findings *findings, const struct findings_input *input);

#endif
