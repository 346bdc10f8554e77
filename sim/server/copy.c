#include "sim/server/copy.h"

#include <string.h>

#include "base/alloc.h"
#include "sim/device/device.h"

/* Reads or writes, so that the same functions describe the layout for both directions. */
struct transfer {
	FILE *stream;
	bool reads;
};

struct preamble {
	size_t node_bytes, port_bytes; /* to tell builds apart */
	struct lab_options options;
	uint32_t node_count, port_count, switch_count, end_port_count, origin;
};

static void move(const struct transfer *transfer, void *data, size_t bytes)
{
	if (!bytes)
		return;
	if (!transfer->reads)
		fwrite(data, bytes, 1, transfer->stream);
	else if (fread(data, bytes, 1, transfer->stream) != 1)
		memset(data, 0, bytes);
}

#define MOVE(transfer, object) move(transfer, &(object), sizeof(object))

/* Returns the table, which is allocated here when reading. It may be NULL. */
static void *move_table(const struct transfer *transfer, void *table, size_t bytes)
{
	bool exists = table;

	MOVE(transfer, exists);
	if (!exists)
		return NULL;
	if (transfer->reads)
		table = xmalloc(bytes);
	move(transfer, table, bytes);
	return table;
}

static void move_topology(const struct transfer *transfer, struct topology *topology)
{
	topology->nodes =
		move_table(transfer, topology->nodes, topology->node_count * sizeof(struct node));
	topology->ports =
		move_table(transfer, topology->ports, topology->port_count * sizeof(struct port));
	topology->switches =
		move_table(transfer, topology->switches, topology->switch_count * sizeof(uint32_t));
	topology->end_ports = move_table(transfer, topology->end_ports,
					 topology->end_port_count * sizeof(uint32_t));
}

static void move_port(const struct transfer *transfer, struct lab_port *port)
{
	uint32_t cable = port->cable ? port->cable->index : NO_INDEX;

	MOVE(transfer, cable);
	port->cable = cable == NO_INDEX ? NULL : &port->node->lab->ports[cable];
	MOVE(transfer, port->info);
	MOVE(transfer, port->unplugged);
	MOVE(transfer, port->speed);
	port->pkeys = move_table(transfer, port->pkeys, port_pkey_slots(port) * sizeof(uint16_t));
	port->guids = move_table(transfer, port->guids, port->info.guid_cap * sizeof(uint64_t));
	port->sl2vl = move_table(transfer, port->sl2vl, port_input_count(port) * sizeof(uint64_t));
	port->vlarb = move_table(transfer, port->vlarb, sizeof(*port->vlarb));
	port->congestion = move_table(transfer, port->congestion, sizeof(*port->congestion));
}

static void move_devices(const struct transfer *transfer, struct lab *lab)
{
	for (struct lab_node *node = lab->nodes; node < lab->nodes + lab->topology->node_count;
	     node++) {
		MOVE(transfer, node->powered);
		MOVE(transfer, node->switch_info);
		MOVE(transfer, node->lft_length);
		MOVE(transfer, node->mft_length);
		node->lft = move_table(transfer, node->lft, node->lft_length);
		MOVE(transfer, node->hidden_lft_length);
		if (transfer->reads) {
			free(node->hidden_lft);
			node->hidden_lft = NULL;
		}
		node->hidden_lft =
			move_table(transfer, node->hidden_lft, MAX(node->hidden_lft_length, 1));
		node->mft = move_table(transfer, node->mft, node->mft_length * sizeof(*node->mft));
	}
	for (uint32_t port = 0; port < lab->topology->port_count; port++)
		move_port(transfer, &lab->ports[port]);
}

void lab_copy_write(struct lab *lab, FILE *stream)
{
	const struct transfer transfer = { stream, false };
	struct topology *topology = topology_copy(lab->topology);
	struct preamble preamble = {
		.node_bytes = sizeof(struct lab_node),
		.port_bytes = sizeof(struct lab_port),
		.options = lab->options,
		.node_count = topology->node_count,
		.port_count = topology->port_count,
		.switch_count = topology->switch_count,
		.end_port_count = topology->end_port_count,
		.origin = topology->origin,
	};

	MOVE(&transfer, preamble);
	move_topology(&transfer, topology);
	move_devices(&transfer, lab);
	topology_unref(topology);
}

struct lab *lab_copy_read(struct loop *loop, FILE *stream)
{
	const struct transfer transfer = { stream, true };
	struct preamble preamble;

	MOVE(&transfer, preamble);
	if (preamble.node_bytes != sizeof(struct lab_node) ||
	    preamble.port_bytes != sizeof(struct lab_port))
		return NULL;

	struct topology *topology = xmalloc(sizeof(*topology));

	*topology = (struct topology){
		.node_count = preamble.node_count,
		.port_count = preamble.port_count,
		.switch_count = preamble.switch_count,
		.end_port_count = preamble.end_port_count,
		.origin = preamble.origin,
		.references = 1,
	};
	move_topology(&transfer, topology);
	topology_index_lids(topology);

	struct lab *lab = lab_create(loop, topology, &preamble.options);

	topology_unref(topology);
	move_devices(&transfer, lab);
	return lab;
}
