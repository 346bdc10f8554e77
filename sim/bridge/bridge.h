/*
 * Hands hosts of the lab to the running Linux kernel, as adapters of the test module vhca. The lab
 * keeps the switches, cables, faults and rules, and its agents become the adapters' firmware. The
 * kernel's own MAD layer, IPoIB and connection managers take the place of the lab's model of them.
 */
#ifndef SIM_BRIDGE_BRIDGE_H
#define SIM_BRIDGE_BRIDGE_H

#include "sim/core/types.h"

struct bridge;

/*
 * nodes lists hosts, with commas. They become vhca0, vhca1 and so on. The lab must run on the
 * libevent loop.
 */
int bridge_create(struct lab *lab, const char *nodes, struct bridge **bridge, struct error *error);
/* Unplugs the adapters. Call it before the lab is destroyed. NULL is allowed. */
void bridge_destroy(struct bridge *bridge);

#endif
