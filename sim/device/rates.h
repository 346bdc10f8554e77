/* Widths and speeds: what a port offers, and what two ports agree on when they train. */
#ifndef SIM_DEVICE_RATES_H
#define SIM_DEVICE_RATES_H

#include "sim/core/model.h"

/* Fills the supported, enabled and active fields from the port's top lanes and speed. */
void rates_reset(struct lab_port *port);
/* The bits of an end port's CapabilityMask2 that its node's rates call for. */
uint16_t rates_capabilities2(const struct lab_port *port);
/* Gives both ends of a cable the best that they have enabled. False if they share nothing. */
bool rates_negotiate(struct lab_port *port);

#endif
