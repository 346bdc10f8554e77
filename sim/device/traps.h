/*
 * Traps from SMAs to the MasterSMLID, where the device has them. A port holds one trap of each
 * number: a newer one takes its place. Some devices repeat it until it is repressed.
 */
#ifndef SIM_DEVICE_TRAPS_H
#define SIM_DEVICE_TRAPS_H

#include "sim/device/packet.h"

void trap_link_changed(struct lab_node *node);
/* Traps 129 to 131. */
void trap_port_errors(struct lab_port *port, uint16_t number);
void trap_capabilities_changed(struct lab_port *port);
void trap_description_changed(struct lab_port *port);
void trap_bad_m_key(struct lab_port *port, const struct packet *packet);
void trap_vport_state_changed(struct lab_port *port);
void trap_vport_described(const struct lab_port *function);
/* Trap 257 for an end port, 1257 for a function, 259 for a switch's external port. */
void trap_bad_pkey(struct lab_port *port, const struct packet *packet);

/* Whether the port held a trap with that TID. */
bool trap_repress(struct lab_port *port, uint64_t tid);
void traps_forget(struct lab_port *port);

#endif
