/*
 * A fabric at one moment: nodes sorted by GUID, and all their ports in one array.
 *
 * Discovery, dump readers and generators fill a builder, in any order, and get the same topology.
 * Its maker may still set LIDs and cut or mark cables. Once shared it is immutable, and counted
 * references keep it alive on any thread. Indices mean nothing outside their topology: anything
 * that lives longer uses a GUID and a port number.
 */
#ifndef FABRIC_TOPOLOGY_H
#define FABRIC_TOPOLOGY_H

#include <stdatomic.h>
#include <stddef.h>

#include "base/error.h"
#include "fabric/link.h"

/* No node, port or switch. */
#define NO_INDEX UINT32_MAX

/* For nodes that a file gives no GUID. The range is locally administered: no device uses it. */
#define MADE_UP_GUID_BASE UINT64_C(0x0200000000000000)

static inline bool guid_is_made_up(uint64_t guid)
{
	return (guid ^ MADE_UP_GUID_BASE) >> 32 == 0;
}

enum {
	LID_UNICAST_TOP = 0xbfff,
	LID_MULTICAST_BASE = 0xc000,
	NODE_MAX_PORTS = 254,
	NODE_DESCRIPTION_BYTES = 64,
	TOPOLOGY_MAX_NODES = 131072,
	TOPOLOGY_MAX_SWITCHES = 16384,
	TOPOLOGY_MAX_PORTS = 2097152,
};

/* NodeInfo's codes. */
enum node_type { NODE_CA = 1, NODE_SWITCH, NODE_ROUTER };

struct node {
	uint64_t guid, system_guid;
	uint32_t vendor_id;
	uint16_t device_id;
	uint8_t type;	    /* enum node_type */
	uint8_t port_count; /* it has ports 0 to port_count; only a switch uses port 0 */
	bool enhanced_port0;
	bool is_aggregation;   /* a SHARP agent in a switch: an end port, but not a host */
	uint32_t first_port;   /* the index of port 0 */
	uint32_t switch_index; /* NO_INDEX unless it is a switch */
	char description[NODE_DESCRIPTION_BYTES + 1]; /* printable */
};

struct port {
	uint64_t guid; /* end ports only: a switch's port 0, and cabled ports of other nodes */
	uint32_t node;
	uint32_t peer; /* NO_INDEX without a cable */
	uint16_t lid;  /* end ports only; 0 for none */
	uint8_t lmc;
	uint8_t number;
	uint8_t lanes; /* 0 if unknown */
	uint8_t speed; /* enum link_speed */
	uint8_t mtu;   /* the code in force on the link; 0 if unknown, as in dumps */
	uint8_t vls;   /* data VLs on the link; 0 if unknown */
	/*
	 * Set at both ends of a drained or flapping cable, which is used only if there is no other
	 * way.
	 */
	bool avoid;
};

struct topology {
	struct node *nodes;
	struct port *ports;
	uint32_t *switches;  /* node indices, by switch index and so by GUID */
	uint32_t *end_ports; /* port indices, sorted by port GUID */
	uint32_t node_count, port_count, switch_count, end_port_count;
	uint32_t origin; /* the node that was added first: a dump's first, or the manager's own */

	uint32_t *lid_ports; /* the port for each LID up to top_lid, or NO_INDEX */
	uint16_t top_lid;

	/* Owns nodes, switches, end_ports and lid_ports, if they are shared. Otherwise NULL. */
	const struct topology *owner;
	atomic_uint references;
};

struct topology_builder;

struct topology_builder *topology_builder_create(void);
void topology_builder_destroy(struct topology_builder *builder);
/*
 * Copies guid, system_guid, vendor_id, device_id, type, port_count, enhanced_port0 and
 * description. Returns a handle, counting from 0; -EEXIST for a known GUID; -E2BIG past a limit.
 */
int topology_builder_add(struct topology_builder *builder, const struct node *node);
/* The handle, or -ENOENT. */
int topology_builder_find(const struct topology_builder *builder, uint64_t guid);
/* A port for the caller to fill in, valid until the next add. NULL if the node has no such port. */
struct port *topology_builder_port(struct topology_builder *builder, int node, unsigned int number);
/* Repeating a cable is fine. -ERANGE: no such port. -EBUSY: one has another cable. */
int topology_builder_link(struct topology_builder *builder, int node, unsigned int number,
			  int peer_node, unsigned int peer_number);
/*
 * Consumes the builder. An end port without a GUID gets the node's plus its number. LIDs stay as
 * they were given, valid or not, until lids_assign().
 */
struct topology *topology_builder_finish(struct topology_builder *builder);
/* The same for a caller that adds the cables later: each port that has a GUID is an end port. */
struct topology *topology_builder_finish_uncabled(struct topology_builder *builder);

const struct topology *topology_ref(const struct topology *topology);
/* NULL is allowed. */
void topology_unref(const struct topology *topology);
/* A private copy to change, with the same indices. */
struct topology *topology_copy(const struct topology *topology);
/* A cheaper copy, in which only cables, their rates and their avoid flags may be changed. */
struct topology *topology_copy_cables(const struct topology *topology);
/* Whether both have the same indices, cables, rates, avoid flags and LIDs. Names may differ. */
bool topology_routes_alike(const struct topology *a, const struct topology *b);

/* Removes the cable at port. An end port left without a cable keeps its GUID and LID. */
void topology_cut(struct topology *topology, uint32_t port);
/* Rebuilds lid_ports after LIDs were changed. Of two claims to a LID, the lower GUID's counts. */
void topology_index_lids(struct topology *topology);

/* These give NO_INDEX if there is none. */
uint32_t topology_find_node(const struct topology *topology, uint64_t guid);
uint32_t topology_find_end_port(const struct topology *topology, uint64_t port_guid);
uint32_t topology_find_port(const struct topology *topology, uint64_t node_guid,
			    unsigned int number);

/* topology_find_node(), but much quicker for GUIDs in rising order. The hint starts at 0. */
static inline uint32_t topology_find_next_node(const struct topology *topology, uint64_t guid,
					       uint32_t *hint)
{
	for (uint32_t node = *hint; node <= *hint + 1 && node < topology->node_count; node++)
		if (topology->nodes[node].guid == guid)
			return *hint = node;

	uint32_t found = topology_find_node(topology, guid);

	return found == NO_INDEX ? NO_INDEX : (*hint = found);
}

static inline uint32_t topology_find_switch(const struct topology *topology, uint64_t guid)
{
	uint32_t node = topology_find_node(topology, guid);

	return node == NO_INDEX ? NO_INDEX : topology->nodes[node].switch_index;
}

static inline uint32_t topology_find_lid(const struct topology *topology, unsigned int lid)
{
	return lid <= topology->top_lid ? topology->lid_ports[lid] : NO_INDEX;
}

static inline const struct node *topology_node_of(const struct topology *topology, uint32_t port)
{
	return &topology->nodes[topology->ports[port].node];
}

static inline const struct node *topology_switch(const struct topology *topology, uint32_t index)
{
	return &topology->nodes[topology->switches[index]];
}

/* The switch at the other end of a port's cable, or NO_INDEX. */
static inline uint32_t topology_peer_switch(const struct topology *topology, uint32_t port)
{
	uint32_t peer = topology->ports[port].peer;

	return peer == NO_INDEX ? NO_INDEX : topology_node_of(topology, peer)->switch_index;
}

static inline bool topology_joins_switches(const struct topology *topology, uint32_t port)
{
	return topology_node_of(topology, port)->type == NODE_SWITCH &&
	       topology_peer_switch(topology, port) != NO_INDEX;
}

/* The switch port that delivers to an end port: port 0 itself, or its peer. Or NO_INDEX. */
static inline uint32_t topology_delivery_port(const struct topology *topology, uint32_t end_port)
{
	if (topology_node_of(topology, end_port)->type == NODE_SWITCH)
		return end_port;
	return topology_peer_switch(topology, end_port) == NO_INDEX ?
		       NO_INDEX :
		       topology->ports[end_port].peer;
}

/* Hosts are the cabled ports of adapters and routers, aggregation nodes excepted. */
static inline bool topology_is_host(const struct topology *topology, uint32_t port)
{
	const struct node *node = topology_node_of(topology, port);

	return node->type != NODE_SWITCH && !node->is_aggregation &&
	       topology->ports[port].peer != NO_INDEX;
}

uint32_t topology_host_count(const struct topology *topology);

/* For messages: `"leaf01" (0x0002c90200000020) port 3`. A switch's port 0 has no number. */
struct port_label {
	char text[NODE_DESCRIPTION_BYTES + 40];
};

struct port_label port_label(const char *description, uint64_t node_guid, unsigned int number);
struct port_label topology_label(const struct topology *topology, uint32_t port);

#endif
