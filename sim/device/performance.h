/*
 * The performance agent of every node: ClassPortInfo, PortCounters and PortCountersExtended. The
 * last two show the same counts, so a reset through either clears both. PortCounters saturate.
 */
#ifndef SIM_DEVICE_PERFORMANCE_H
#define SIM_DEVICE_PERFORMANCE_H

#include "sim/device/packet.h"

/* Executes a request that has arrived, and answers it. */
void performance_serve(struct packet *packet);

#endif
