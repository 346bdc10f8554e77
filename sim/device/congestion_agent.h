/*
 * The congestion control agent of every switch and adapter: its key, with the lease, and the
 * settings that OpenSM's cc_* options describe. It reads and writes fields with libibmad, so that
 * it does not share the manager's codec.
 */
#ifndef SIM_DEVICE_CONGESTION_AGENT_H
#define SIM_DEVICE_CONGESTION_AGENT_H

#include "sim/device/packet.h"

/* Executes a request that has arrived, and answers it unless its key is wrong. */
void congestion_agent_serve(struct packet *packet);

#endif
