/* Takes links down and trains them, and tells their switches and hosts when that happens. */
#ifndef SIM_DEVICE_LINKS_H
#define SIM_DEVICE_LINKS_H

#include "sim/core/model.h"

/* Takes both ends Down, as a pulled cable does. */
void link_fall(struct lab_port *port);
/* Brings both ends to Init now, if they are Down and nothing keeps them apart. */
void link_train(struct lab_port *port);
/* link_fall(), and link_train() after the time that training takes. */
void link_retrain(struct lab_port *port);
/* A manager's Set of PortState Down (with physical_state 0) or of a physical state. */
void link_command_down(struct lab_port *port, uint8_t physical_state);
/* An Armed port becomes Active when data arrives. */
void link_activate_by_traffic(struct lab_port *port);

#endif
