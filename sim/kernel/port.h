/* A mad_port on the kernel model, for managers and clients in the lab's own process. */
#ifndef SIM_KERNEL_PORT_H
#define SIM_KERNEL_PORT_H

#include "sim/core/model.h"

/* Which requests a port receives, besides the responses to its own. */
enum port_role { ROLE_CLIENT, ROLE_SUBSCRIBER, ROLE_MANAGER };

/* NULL if the node has no power, or the role is taken. */
struct mad_port *kernel_open_port(struct lab_port *port, enum port_role role);

#endif
