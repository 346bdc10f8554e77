/*
 * Gives the names in a cabling plan their meaning in a fabric. A device that the fabric lacks gets
 * a made-up GUID, and is a switch or a host as its name, its ports and its neighbours suggest.
 */
#ifndef ANALYSIS_PLANNED_TOPOLOGY_H
#define ANALYSIS_PLANNED_TOPOLOGY_H

#include "fabric/dump/plan.h"

enum plan_use {
	/* Only the plan's devices and cables, to compare with the fabric. */
	PLAN_ALONE,
	/* The fabric with the plan's devices and cables added. New ports have no LIDs. */
	PLAN_ADDED,
};

int planned_topology_create(const struct cabling_plan *plan, const struct topology *fabric,
			    enum plan_use use, const struct warnings *warnings,
			    struct topology **topology, struct error *error);

#endif
