/*
 * A view on its way through the control socket: the daemon cuts it into JSON items, and ibsmctl
 * puts them together again, into the same topology and tables. It carries no keys.
 */
#ifndef PROTOCOL_SNAPSHOT_H
#define PROTOCOL_SNAPSHOT_H

#include "base/json.h"
#include "routing/engine.h"

/* What the daemon knows of a port beyond the topology. 0 stands for unknown. */
struct snapshot_port {
	uint8_t state, physical_state;
	uint8_t max_lanes, max_speed; /* that the port supports */
	uint8_t vl_class;	      /* for the reader */
	bool is_aggregation;	      /* likewise */
};

struct snapshot {
	struct topology *topology;
	struct tables *tables;	     /* NULL if no routes came */
	struct snapshot_port *ports; /* by port index */
	uint32_t local_port;	     /* the manager's */
	const char *engine;	     /* NULL before routing */
	bool is_read_only;	     /* so the tables are those that it would install */
	struct routing_options routing;

	/* The reader's own. */
	struct topology_builder *builder;
	size_t port_count, port_capacity;
	uint8_t *path_sls;
	json_t *summary;
};

struct snapshot *snapshot_create(void);
/* NULL is allowed. */
void snapshot_destroy(struct snapshot *snapshot);
/* False for what the daemon would not have sent. */
bool snapshot_add_item(struct snapshot *snapshot, const json_t *item);
bool snapshot_finish(struct snapshot *snapshot, json_t *summary);

#endif
