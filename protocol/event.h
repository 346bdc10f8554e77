/* Something that happened to the fabric, or is wrong with it, and the place that it concerns. */
#ifndef PROTOCOL_EVENT_H
#define PROTOCOL_EVENT_H

#include "fabric/topology.h"

/* A node, or one of its ports. A GUID of 0 means nowhere in particular. */
struct event_place {
	uint64_t node_guid;
	uint8_t port;
};

static inline struct event_place topology_place(const struct topology *topology, uint32_t port)
{
	return (struct event_place){ topology_node_of(topology, port)->guid,
				     topology->ports[port].number };
}

static inline bool same_place(struct event_place a, struct event_place b)
{
	return a.node_guid == b.node_guid && a.port == b.port;
}

struct event {
	const char *kind; /* static, and part of the interface: "link_down", "routed" and so on */
	int priority;	  /* syslog's */
	struct event_place at, peer;
	const char *text; /* a whole, printable message that names those places */
};

#endif
