/* Tells whether packets between hosts can still be sent over the cables that are being drained. */
#ifndef SM_PLAN_DRAINED_TRAFFIC_H
#define SM_PLAN_DRAINED_TRAFFIC_H

#include "sm/model/subnet.h"

/*
 * The entries, as the switches were last seen to hold them, by which packets from a host to a host
 * enter a cable to avoid. The topology is the last one that was captured.
 */
uint64_t drained_traffic_count(const struct subnet *subnet, const struct topology *topology);

#endif
