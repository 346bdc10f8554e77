/* Runs every check of a fabric. */
#ifndef ANALYSIS_CHECKS_ALL_H
#define ANALYSIS_CHECKS_ALL_H

#include "analysis/findings.h"

struct findings_input {
	const struct topology *topology;
	/* Optional, for a live fabric: what its ports support, and history_known_topology(). */
	const struct snapshot_port *ports;
	const struct topology *known;
};

/* Adds what the cabling and the names show. Safe on any thread. */
void findings_check(struct findings *findings, const struct findings_input *input);

#endif
