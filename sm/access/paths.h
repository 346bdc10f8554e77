/*
 * Directed routes. Each switch remembers only the port before it on its route. The resulting tree
 * is rebuilt when one of its cables is lost or suspected, or starts at a slow or failing switch.
 */
#ifndef SM_ACCESS_PATHS_H
#define SM_ACCESS_PATHS_H

#include "sm/model/subnet.h"

/* Brings every switch's route up to date, if they are stale. */
void paths_refresh(struct subnet *subnet);
/* A probe through near has confirmed its cable. */
void paths_note_cable(struct device_port *near);
/* A switch answers badly: the routes that cross it take other ways where there are any. */
void paths_avoid_switch(const struct device *device);
/* A request to a switch went unanswered: the next takes other cables where there are any. */
void paths_suspect(const struct device *device);

/* Where the route to a port leaves the node before; NULL at the manager's own. */
struct device_port *paths_via(const struct device_port *port);
/* An adapter's port can be reached only through its own cable. */
bool paths_reach(const struct device_port *port);
/* The first of its end ports that can be reached, or NULL. */
struct device_port *paths_reachable_port(struct device *device);
/* Whether a directed route can go one hop further, through port. */
bool paths_can_probe(const struct device_port *port);

/* The route that ends by leaving through a port. With NULL, the one to the manager's own node. */
struct smp_path paths_through(const struct device_port *last_exit);
/*
 * The port by which a route leaves its last node, going by the cables known now, or NULL if one is
 * gone. crosses_slow tells whether a switch on the way answers badly.
 */
struct device_port *paths_last_exit(const struct subnet *subnet, const struct smp_path *path,
				    bool *crosses_slow);
/*
 * Follows a directed request back to the end port that sent it or, if a cable on its way is not
 * known, to the external switch port at which it came into view. NULL for neither.
 */
struct device_port *paths_trace_back(const struct subnet *subnet, const uint8_t *request);

/* Makes request an SMP to a reachable port, with its M_Key and no data yet. */
void paths_address(struct device_port *port, uint8_t method, uint16_t attribute, uint32_t modifier,
		   struct mad_request *request);
/* The attribute modifier for a port's PortInfo. */
uint32_t port_info_modifier(const struct device_port *port);

#endif
