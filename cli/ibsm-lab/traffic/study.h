/* The runs that a command line asks for: each routing, with each variant, at each swept value. */
#ifndef CLI_IBSM_LAB_TRAFFIC_STUDY_H
#define CLI_IBSM_LAB_TRAFFIC_STUDY_H

#include <jansson.h>

#include "cli/ibsm-lab/traffic/routings.h"

enum { STUDY_MAX_VALUES = 100, STUDY_MAX_RUNS = 1000 };

struct study {
	const struct invocation *call;
	const char *swept;		   /* "load", "payload" or NULL */
	double values[STUDY_MAX_VALUES];   /* rising */
	size_t value_count, variant_count; /* at least one of each, even if none was given */
};

/* Checks all that can be checked without the fabric. */
int study_plan(const struct invocation *call, struct study *study, struct error *error);
/* Gives an array with the report of each run. Those of one curve follow each other. */
int study_run(const struct study *study, struct routings *routings, json_t **runs,
	      struct error *error);

#endif
