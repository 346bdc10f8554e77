/* VL arbitration: two weighted round robins, of high and low priority, and the high limit. */
#ifndef TRAFFIC_ARBITER_H
#define TRAFFIC_ARBITER_H

#include "sim/inspect/inspect.h"

struct arbiter;

/* Tables without any weight count as unprogrammed: the VLs then take turns, a packet each. */
struct arbiter *arbiter_create(const struct lab_vlarb *tables, unsigned int high_limit);
/* NULL is allowed. */
void arbiter_destroy(struct arbiter *arbiter);

/* ready_vls has a bit for each VL with a packet and the credits for it. -1 if none has a weight. */
int arbiter_choose(struct arbiter *arbiter, unsigned int ready_vls);
/* For the packet that was sent after a choice. */
void arbiter_charge(struct arbiter *arbiter, uint32_t wire_bytes);

#endif
