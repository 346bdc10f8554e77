/* Frozen copies of the subnet: a topology to route, and a view to answer from. */
#ifndef SM_PLAN_CAPTURE_H
#define SM_PLAN_CAPTURE_H

#include "sm/election/mastership.h"
#include "sm/model/view.h"

enum capture_scope {
	CAPTURE_ALL,	  /* for a standby */
	CAPTURE_ADMITTED, /* for a plan: the admitted devices, and the confirmed cables between them
			   */
};

/*
 * With the LIDs that the ports hold now. Sets each device's captured_node. Of two nodes that share
 * a port GUID, one is quarantined first.
 */
struct topology *capture_topology(struct subnet *subnet, const struct config *config,
				  enum capture_scope scope);

/*
 * The quick way for a plan: a copy of the last topology, with its LIDs, in which the links of the
 * listed devices are up to date, and none is to be avoided. NULL if nodes or end ports have
 * changed.
 */
struct topology *capture_links(struct subnet *subnet, const struct options *options,
			       const struct topology *last);

/* Whether a plan made now would have a port's cable or, for port 0, its switch. */
bool capture_would_include(const struct device_port *port);
/* An Active port of a captured switch, whose far end is not in the topology and may forward. */
bool port_is_hidden_exit(const struct device_port *port);

/* topology is the one that was captured last, here and below. */
static inline uint32_t captured_index(const struct topology *topology,
				      const struct device_port *port)
{
	return topology->nodes[port->device->captured_node].first_port + port->number;
}

/* tables may be NULL. */
struct view *capture_view(struct subnet *subnet, const struct topology *topology,
			  const struct tables *tables, const struct config *config,
			  const struct mastership *mastership);

#endif
