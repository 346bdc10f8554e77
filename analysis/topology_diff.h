/*
 * How one fabric differs from another. Nodes are matched by GUID, and those left over by a name
 * that is unique on both sides: so a replaced switch keeps its cables, and a plan needs no GUIDs.
 */
#ifndef ANALYSIS_TOPOLOGY_DIFF_H
#define ANALYSIS_TOPOLOGY_DIFF_H

#include "base/json.h"
#include "fabric/topology.h"

/* A new array of objects with kind, text, at, expected and found; the most serious kind first. */
json_t *topology_diff(const struct topology *expected, const struct topology *found);

/* False for a kind that leaves the cabling as it was meant to be, such as "renamed". */
bool change_is_fault(const json_t *change);

#endif
