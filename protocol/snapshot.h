/*
 * The daemon's view of the fabric as it crosses the control socket, from which ibsmctl rebuilds the
 * same topology and tables. It carries no keys. As JSON a large fabric would take a second, so each
 * item is followed by packed bytes. Both programs are on one host, and use its byte order.
 */
#ifndef PROTOCOL_SNAPSHOT_H
#define PROTOCOL_SNAPSHOT_H

#include "base/json.h"
#include "routing/engine.h"

/* What the daemon knows of a port beyond the topology. 0 stands for unknown. */
struct snapshot_port {
	uint8_t state, physical_state;
	uint8_t max_lanes, max_speed; /* that the port supports */
	uint8_t vl_class;	      /* in the tables' VL plan */
	bool is_aggregation;	      /* on port 0: of its node */
};

/* The bytes of a "nodes" item are whole nodes: each is this, and then its ports from port 0 on. */
struct packed_node {
	uint64_t guid, system_guid;
	uint32_t vendor_id;
	uint16_t device_id;
	uint8_t type, port_count, enhanced_port0, is_aggregation;
	char description[NODE_DESCRIPTION_BYTES];
} __attribute__((packed));

struct packed_port {
	uint64_t guid;
	uint32_t peer_node; /* counting the nodes from 0 */
	uint16_t lid;
	uint8_t peer_port; /* 0 without a cable */
	uint8_t lmc, lanes, speed, mtu, vls, avoid;
	uint8_t state, physical_state, max_lanes, max_speed, vl_class;
} __attribute__((packed));

struct snapshot {
	struct topology *topology;
	struct tables *tables;	     /* NULL if no routes came */
	struct snapshot_port *ports; /* by port index */
	uint32_t local_port;	     /* the manager's */
	const char *engine;	     /* NULL before routing */
	bool is_read_only;	     /* so the tables are those that it would install */
	struct routing_options routing;

	/* Private to snapshot.c. */
	struct topology_builder *builder;
	size_t port_count, port_capacity;
	uint8_t *path_sls;
	json_t *summary;
};

struct snapshot *snapshot_create(void);
/* NULL is allowed. */
void snapshot_destroy(struct snapshot *snapshot);
/* Both return false for malformed data. */
bool snapshot_add_item(struct snapshot *snapshot, const json_t *item, const void *bytes,
		       size_t size);
bool snapshot_finish(struct snapshot *snapshot, json_t *summary);

#endif
