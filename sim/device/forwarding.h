/*
 * Moves a MAD through the switches: by its directed route, by the installed tables, or by both in
 * turn. The whole journey is worked out at once, and its duration added to the packet's time.
 */
#ifndef SIM_DEVICE_FORWARDING_H
#define SIM_DEVICE_FORWARDING_H

#include "sim/device/packet.h"

/* False if the packet is dropped on the way. */
bool forwarding_carry(struct packet *packet);
/* What the sender's kernel checks of a directed SMP. A fault is recorded. */
bool forwarding_can_start(const struct lab_port *source, const uint8_t *mad);
/* Waits for the firmware of the node where the packet is. False if the VL15 buffer is full. */
bool forwarding_queue_at_firmware(struct packet *packet, unsigned int work_us);

#endif
