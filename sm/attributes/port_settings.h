/* The fields of PortInfo that a manager owns, and the values that they should have. */
#ifndef SM_ATTRIBUTES_PORT_SETTINGS_H
#define SM_ATTRIBUTES_PORT_SETTINGS_H

#include "sm/attributes/intent.h"

/* The codes that a link runs with: the most that both of its ends can do. */
uint8_t settings_mtu(const struct device_port *port);
uint8_t settings_vls(const struct options *options, const struct device_port *port);

uint64_t settings_digest(const struct port_info *info);
bool settings_are_in_place(const struct intent *intent, const struct device_port *port);
/* The MTU and the VL count alone. */
bool link_parameters_are_in_place(const struct intent *intent, const struct device_port *port);

/* Fills a Set with the wanted settings, and with new states unless those are 0. */
enum want settings_write(const struct intent *intent, struct device_port *port, uint8_t state,
			 uint8_t physical_state, struct mad_request *request);

#endif
