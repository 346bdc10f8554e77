/*
 * Discovery never stops: sessions read and probe whatever is unknown. These are the decisions that
 * are taken only once that has quietened down, before a topology is captured.
 */
#ifndef SM_DISCOVERY_DISCOVERY_H
#define SM_DISCOVERY_DISCOVERY_H

#include "sm/model/subnet.h"

/* Frees the devices that no cable leads to. */
void discovery_drop_unreachable(struct subnet *subnet);
/* Drops unreachable devices, and settles disputed cables. True if this leaves more to be read. */
bool discovery_conclude(struct subnet *subnet);

/*
 * After an election: moves the devices that have been read one step on in enum admission. True if
 * switches have become writable, and so have to be read again. A switch that carries traffic waits
 * until all new nodes with Active links have been read, unless is_impatient: they may have a master
 * of their own, and their routes lead to each other.
 */
bool discovery_admit(struct subnet *subnet, bool is_impatient);

/* Whether probes through the device's ports are still to settle who is behind them. */
bool device_awaits_probes(const struct device *device);

#endif
