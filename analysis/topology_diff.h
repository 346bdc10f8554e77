/* How one fabric differs from another, or from a plan. node_matching.h pairs their nodes. */
#ifndef ANALYSIS_TOPOLOGY_DIFF_H
#define ANALYSIS_TOPOLOGY_DIFF_H

#include "base/json.h"
#include "fabric/topology.h"

struct diff_scope {
	/*
	 * expected is a cabling plan: a node that it lacks is no fault, unless cabled to a chosen
	 * one.
	 */
	bool is_plan;
	/* Both or neither: by node index, the chosen nodes, whose cables alone are compared. */
	const bool *only_expected, *only_found;
};

/* A new array of objects with kind, text, at, expected and found; the most serious kind first. */
json_t *topology_diff(const struct topology *expected, const struct topology *found,
		      const struct diff_scope *scope);

/* False for a kind that leaves the cabling as it was meant to be, such as "renamed". */
bool change_is_fault(const json_t *change);

#endif
