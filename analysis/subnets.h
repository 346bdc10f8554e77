/* Mistakes that show only across the subnets of a host with a daemon for each rail. */
#ifndef ANALYSIS_SUBNETS_H
#define ANALYSIS_SUBNETS_H

#include "analysis/findings.h"

struct managed_subnet {
	const char *name; /* of its daemon */
	const struct topology *topology;
	uint64_t master_guid; /* 0 if unknown */
	uint64_t prefix;
};

/* The findings about rails include those that one subnet shows by itself. */
void subnets_check(const struct managed_subnet *subnets, size_t count, struct findings *findings);

#endif
