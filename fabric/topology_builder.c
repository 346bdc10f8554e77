#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "fabric/topology.h"

struct known_node {
	uint64_t guid;
	int handle;
	UT_hash_handle hh;
};

/* Nodes and ports in the order of their arrival, with indices to match. */
struct topology_builder {
	struct node *nodes;
	struct port *ports;
	size_t node_count, node_capacity, port_count, port_capacity;
	uint32_t switch_count;
	struct known_node *by_guid;
};

struct sort_key {
	uint64_t guid;
	uint32_t index;
};

struct topology_builder *topology_builder_create(void)
{
	return xcalloc(1, sizeof(struct topology_builder));
}

void topology_builder_destroy(struct topology_builder *builder)
{
	if (!builder)
		return;
	HASH_FREE_ALL(builder->by_guid, free);
	free(builder->nodes);
	free(builder->ports);
	free(builder);
}

int topology_builder_find(const struct topology_builder *builder, uint64_t guid)
{
	struct known_node *known;

	HASH_FIND_GUID(builder->by_guid, &guid, known);
	return known ? known->handle : -ENOENT;
}

int topology_builder_add(struct topology_builder *builder, const struct node *model)
{
	bool is_switch = model->type == NODE_SWITCH;

	if (topology_builder_find(builder, model->guid) >= 0)
		return -EEXIST;
	if (builder->node_count == TOPOLOGY_MAX_NODES || model->port_count > NODE_MAX_PORTS ||
	    builder->switch_count + is_switch > TOPOLOGY_MAX_SWITCHES ||
	    builder->port_count + model->port_count >= TOPOLOGY_MAX_PORTS)
		return -E2BIG;

	struct known_node *known = xmalloc(sizeof(*known));
	struct node *node = ARRAY_PUSH(builder->nodes, builder->node_count, builder->node_capacity);

	known->guid = model->guid;
	known->handle = (int)builder->node_count - 1;
	HASH_ADD_GUID(builder->by_guid, guid, known);
	builder->switch_count += is_switch;

	*node = *model;
	node->first_port = (uint32_t)builder->port_count;
	node->description[NODE_DESCRIPTION_BYTES] = '\0';
	text_make_printable(node->description);
	node->is_aggregation =
		node->type == NODE_CA && strstr(node->description, "Aggregation Node");
	for (unsigned int number = 0; number <= node->port_count; number++)
		*ARRAY_PUSH(builder->ports, builder->port_count, builder->port_capacity) =
			(struct port){ .node = (uint32_t)known->handle,
				       .peer = NO_INDEX,
				       .number = (uint8_t)number };
	return known->handle;
}

struct port *topology_builder_port(struct topology_builder *builder, int node, unsigned int number)
{
	if (number > builder->nodes[node].port_count)
		return NULL;
	return &builder->ports[builder->nodes[node].first_port + number];
}

int topology_builder_link(struct topology_builder *builder, int node, unsigned int number,
			  int peer_node, unsigned int peer_number)
{
	struct port *near = topology_builder_port(builder, node, number);
	struct port *far = topology_builder_port(builder, peer_node, peer_number);

	if (!near || !far || !number || !peer_number)
		return -ERANGE;
	if (near->peer == (uint32_t)(far - builder->ports))
		return 0;
	if (near->peer != NO_INDEX || far->peer != NO_INDEX)
		return -EBUSY;
	near->peer = (uint32_t)(far - builder->ports);
	far->peer = (uint32_t)(near - builder->ports);
	return 0;
}

static int compare_keys(const void *left, const void *right)
{
	const struct sort_key *a = left, *b = right;

	return a->guid != b->guid ? COMPARE(a->guid, b->guid) : COMPARE(a->index, b->index);
}

static void place_nodes(struct topology *topology, const struct topology_builder *builder,
			uint32_t *position)
{
	struct sort_key *keys = xcalloc(builder->node_count, sizeof(*keys));

	for (uint32_t handle = 0; handle < builder->node_count; handle++)
		keys[handle] = (struct sort_key){ builder->nodes[handle].guid, handle };
	qsort(keys, builder->node_count, sizeof(*keys), compare_keys);
	for (uint32_t index = 0; index < builder->node_count; index++) {
		struct node *node = &topology->nodes[topology->node_count++];

		*node = builder->nodes[keys[index].index];
		position[keys[index].index] = index;
		node->first_port = topology->port_count;
		topology->port_count += node->port_count + 1U;
		node->switch_index = node->type == NODE_SWITCH ? topology->switch_count : NO_INDEX;
		if (node->type == NODE_SWITCH)
			topology->switches[topology->switch_count++] = index;
	}
	free(keys);
}

static void place_ports(struct topology *topology, const struct topology_builder *builder,
			const uint32_t *position)
{
	for (uint32_t i = 0; i < builder->port_count; i++) {
		struct port port = builder->ports[i];

		port.node = position[port.node];
		if (port.peer != NO_INDEX) {
			const struct port *peer = &builder->ports[port.peer];

			port.peer = topology->nodes[position[peer->node]].first_port + peer->number;
		}
		topology->ports[topology->nodes[port.node].first_port + port.number] = port;
	}
}

static void list_end_ports(struct topology *topology, bool has_cables)
{
	struct sort_key *keys = xcalloc(topology->port_count, sizeof(*keys));
	uint32_t count = 0;

	for (uint32_t index = 0; index < topology->port_count; index++) {
		struct port *port = &topology->ports[index];
		const struct node *node = &topology->nodes[port->node];
		bool is_in_use = has_cables ? port->peer != NO_INDEX : port->guid != 0;

		if (node->type == NODE_SWITCH ? port->number != 0 : !is_in_use) {
			port->guid = port->lid = port->lmc = 0;
			continue;
		}
		if (!port->guid)
			port->guid = node->guid + port->number;
		keys[count++] = (struct sort_key){ port->guid, index };
	}
	qsort(keys, count, sizeof(*keys), compare_keys);
	topology->end_ports = xcalloc(count, sizeof(uint32_t));
	topology->end_port_count = count;
	for (uint32_t i = 0; i < count; i++)
		topology->end_ports[i] = keys[i].index;
	free(keys);
}

static struct topology *finish(struct topology_builder *builder, bool has_cables)
{
	struct topology *topology = xcalloc(1, sizeof(*topology));
	uint32_t *position = xcalloc(builder->node_count, sizeof(*position));

	topology->references = 1;
	topology->nodes = xcalloc(builder->node_count, sizeof(struct node));
	topology->ports = xcalloc(builder->port_count, sizeof(struct port));
	topology->switches = xcalloc(builder->switch_count, sizeof(uint32_t));
	place_nodes(topology, builder, position);
	place_ports(topology, builder, position);
	topology->origin = builder->node_count ? position[0] : NO_INDEX;
	list_end_ports(topology, has_cables);
	topology_index_lids(topology);
	free(position);
	topology_builder_destroy(builder);
	return topology;
}

struct topology *topology_builder_finish(struct topology_builder *builder)
{
	return finish(builder, true);
}

struct topology *topology_builder_finish_uncabled(struct topology_builder *builder)
{
	return finish(builder, false);
}
