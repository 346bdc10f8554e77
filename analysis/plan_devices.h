/* The devices that a cabling plan names: which nodes of a fabric each is, or else what kind. */
#ifndef ANALYSIS_PLAN_DEVICES_H
#define ANALYSIS_PLAN_DEVICES_H

#include "base/hash.h"
#include "fabric/dump/plan.h"

struct plan_device {
	char key[NODE_DESCRIPTION_BYTES + 1];
	uint32_t *nodes; /* those that its name fits, such as the adapters of a server */
	size_t node_count;
	enum node_type type;
	uint8_t highest_port;  /* that the plan uses */
	uint64_t made_up_guid; /* for the caller */
	UT_hash_handle hh;
};

struct plan_device *plan_devices_create(const struct cabling_plan *plan,
					const struct topology *fabric);
void plan_devices_destroy(struct plan_device *devices);
/* Never NULL for an end of the plan. Letter case does not matter. */
struct plan_device *plan_devices_find(struct plan_device *devices, const struct planned_end *end);

#endif
