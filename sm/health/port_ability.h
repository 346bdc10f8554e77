/* What PortInfo says of a port beyond the topology: its states, and the most that it supports. */
#ifndef SM_HEALTH_PORT_ABILITY_H
#define SM_HEALTH_PORT_ABILITY_H

#include "protocol/snapshot.h"
#include "sm/model/view.h"

struct snapshot_port port_ability(const struct view *view, uint32_t port);

#endif
