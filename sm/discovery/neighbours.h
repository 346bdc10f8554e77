/*
 * Makes cables out of the answers to NodeInfo probes. A cable that was moved and a duplicate GUID
 * look alike, as a known port with a second neighbour. Probing both again tells them apart: only a
 * duplicate persists.
 */
#ifndef SM_DISCOVERY_NEIGHBOURS_H
#define SM_DISCOVERY_NEIGHBOURS_H

#include "sm/model/subnet.h"

bool node_info_is_plausible(const struct node_info *info, bool is_local);

/* The port whose probe can show that the cable of a disputed port has moved. */
struct device_port *neighbour_counter_check(struct device_port *disputed);
/* Leaves the node behind exit unmanaged, since it claims to be rival. */
void neighbour_quarantine(struct device_port *exit, struct event_place rival);
/* Treats the node behind exit as one that never answered. */
void neighbour_give_up(struct device_port *exit);
/* Has a mute or quarantined neighbour probed again after its backoff. */
void neighbour_retry_later(struct device_port *exit);

#endif
