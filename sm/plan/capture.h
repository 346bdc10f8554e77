/* Makes a topology, which never changes and can be routed, from the subnet as it is now. */
#ifndef SM_PLAN_CAPTURE_H
#define SM_PLAN_CAPTURE_H

#include "conf/config.h"
#include "sm/model/subnet.h"

enum capture_scope {
	CAPTURE_ALL,	  /* for a standby */
	CAPTURE_ADMITTED, /* for a plan: admitted devices and their confirmed cables */
};

/*
 * Sets each device's captured_node. Of two nodes that share a port GUID, one is quarantined first.
 * No cable is marked to be avoided.
 *
 * If last is given, only the listed devices are looked at, and the others keep the LIDs that they
 * have there. Devices that are described anew (is_readdressed) have the LIDs that their ports hold.
 * If there are none and no node has left, the result has an owner, and its LIDs cannot be changed.
 */
struct topology *capture_topology(struct subnet *subnet, const struct config *config,
				  enum capture_scope scope, const struct topology *last);

/* Whether a plan made now would have a port's cable or, for port 0, its switch. */
bool capture_would_include(const struct device_port *port);
/* An Active port of a captured switch, whose far end is not in the topology and may forward. */
bool port_is_hidden_exit(const struct device_port *port);

/* topology is the one that was captured last. */
static inline uint32_t captured_index(const struct topology *topology,
				      const struct device_port *port)
{
	return topology->nodes[port->device->captured_node].first_port + port->number;
}

#endif
