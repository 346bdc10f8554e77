/*
 * Answers each trap with a TrapRepress, reports it, and has the blocks that it is about read again.
 */
#ifndef SM_DISCOVERY_TRAPS_H
#define SM_DISCOVERY_TRAPS_H

#include "sm/discovery/sweep.h"

struct traps;

struct traps_setup {
	struct subnet *subnet;
	struct transactions *smps;
	const struct intent *intent;
	struct mastership *mastership;
	struct sweep *sweep;
};

struct traps *traps_create(const struct traps_setup *setup);
void traps_destroy(struct traps *traps);

void traps_receive(struct traps *traps, const uint8_t *mad, const struct mad_address *from);

#endif
