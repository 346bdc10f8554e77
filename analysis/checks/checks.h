/* The checks that findings_check() runs. A new one also needs a line in the list in all.c. */
#ifndef ANALYSIS_CHECKS_CHECKS_H
#define ANALYSIS_CHECKS_CHECKS_H

#include "analysis/findings.h"
#include "routing/graph/graph.h"

struct checkup {
	const struct topology *topology;
	/* Also has the nodes and cables that have left; for a dump, the same as topology. */
	const struct topology *known;
	const struct snapshot_port *ports; /* NULL for a dump */
	const struct graph *graph;
	const uint32_t *hosts; /* on each switch, whether they have LIDs or not */
	struct findings *findings;
};

void check_link_rates(const struct checkup *checkup);
void check_self_loops(const struct checkup *checkup);
void check_names(const struct checkup *checkup);
void check_rails(const struct checkup *checkup);
void check_missing(const struct checkup *checkup);
void check_uplinks(const struct checkup *checkup);
void check_single_points(const struct checkup *checkup);

#endif
