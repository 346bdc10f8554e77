#include "protocol/snapshot.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

struct snapshot *snapshot_create(void)
{
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));

	snapshot->builder = topology_builder_create();
	return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	topology_builder_destroy(snapshot->builder);
	tables_unref(snapshot->tables);
	topology_unref(snapshot->topology);
	json_decref(snapshot->summary);
	free(snapshot->routing.roots.guids);
	free(snapshot->routing.compute_nodes.guids);
	free(snapshot->routing.io_nodes.guids);
	free(snapshot->routing.order.guids);
	free(snapshot->path_sls);
	free(snapshot->ports);
	free(snapshot);
}

/* What lies outside 0 to max reads as 0, which stands for unknown. */
static uint8_t code_up_to(json_int_t code, json_int_t max)
{
	return code >= 0 && code <= max ? (uint8_t)code : 0;
}

static uint8_t get_code(const json_t *item, const char *key, json_int_t max)
{
	return code_up_to(json_get_integer(item, key), max);
}

static bool add_port(struct snapshot *snapshot, int node, unsigned int number,
		     const struct packed_port *packed)
{
	struct port *port = topology_builder_port(snapshot->builder, node, number);

	port->guid = packed->guid;
	port->lid = packed->lid;
	port->lmc = code_up_to(packed->lmc, 7);
	port->lanes = packed->lanes;
	port->speed = code_up_to(packed->speed, SPEED_COUNT - 1);
	port->mtu = code_up_to(packed->mtu, 15);
	port->vls = code_up_to(packed->vls, 15);
	port->avoid = packed->avoid;
	*ARRAY_PUSH(snapshot->ports, snapshot->port_count, snapshot->port_capacity) =
		(struct snapshot_port){
			.state = code_up_to(packed->state, 15),
			.physical_state = code_up_to(packed->physical_state, 15),
			.max_lanes = packed->max_lanes,
			.max_speed = code_up_to(packed->max_speed, SPEED_COUNT - 1),
			.vl_class = code_up_to(packed->vl_class, 15),
		};
	/* A cable is added with the second of its two nodes. */
	return !packed->peer_port || packed->peer_node > (uint32_t)node ||
	       !topology_builder_link(snapshot->builder, node, number, (int)packed->peer_node,
				      packed->peer_port);
}

static bool add_node(struct snapshot *snapshot, const struct packed_node *packed)
{
	const struct packed_port *ports = (const void *)(packed + 1);
	struct node node = {
		.guid = packed->guid,
		.system_guid = packed->system_guid,
		.vendor_id = packed->vendor_id,
		.device_id = packed->device_id,
		.type = packed->type,
		.port_count = packed->port_count,
		.enhanced_port0 = packed->enhanced_port0,
	};
	size_t first_port = snapshot->port_count;

	if (node.type < NODE_CA || node.type > NODE_ROUTER)
		return false;
	memcpy(node.description, packed->description, sizeof(packed->description));
	text_make_printable(node.description);

	int handle = topology_builder_add(snapshot->builder, &node);

	if (handle < 0)
		return false;
	for (unsigned int number = 0; number <= node.port_count; number++)
		if (!add_port(snapshot, handle, number, &ports[number]))
			return false;
	snapshot->ports[first_port].is_aggregation = packed->is_aggregation;
	return true;
}

static bool add_nodes(struct snapshot *snapshot, const uint8_t *bytes, size_t size)
{
	while (size >= sizeof(struct packed_node)) {
		const struct packed_node *node = (const void *)bytes;
		size_t length =
			sizeof(*node) + (node->port_count + 1U) * sizeof(struct packed_port);

		if (length > size || !add_node(snapshot, node))
			return false;
		bytes += length;
		size -= length;
	}
	return !size;
}

static void finish_topology(struct snapshot *snapshot)
{
	if (!snapshot->builder)
		return;

	struct topology *topology = topology_builder_finish(snapshot->builder);
	/* The builder goes by descriptions, which a node-name-map may have replaced. */
	for (uint32_t i = 0; i < topology->node_count; i++)
		topology->nodes[i].is_aggregation =
			snapshot->ports[topology->nodes[i].first_port].is_aggregation;
	snapshot->topology = topology;
	snapshot->builder = NULL;
}

/* A switch's table, and then its path SLs if there are any. */
static bool add_routes(struct snapshot *snapshot, uint64_t guid, const uint8_t *bytes, size_t size)
{
	finish_topology(snapshot);

	const struct topology *topology = snapshot->topology;
	uint32_t at = topology_find_switch(topology, guid);

	if (at == NO_INDEX)
		return false;
	if (!snapshot->tables)
		snapshot->tables = tables_create(topology);

	size_t stride = snapshot->tables->stride;

	if (size != stride && size != 2 * stride)
		return false;
	memcpy(tables_row(snapshot->tables, at), bytes, stride);
	if (size > stride && !snapshot->path_sls)
		snapshot->path_sls = xcalloc(topology->switch_count, stride);
	if (size > stride)
		memcpy(snapshot->path_sls + at * stride, bytes + stride, stride);
	return true;
}

bool snapshot_add_item(struct snapshot *snapshot, const json_t *item, const void *bytes,
		       size_t size)
{
	if (json_object_get(item, "switch"))
		return add_routes(snapshot, json_get_guid(item, "switch"), bytes, size);
	return json_object_get(item, "nodes") && snapshot->builder &&
	       add_nodes(snapshot, bytes, size);
}

static struct vl_plan *read_plan(struct snapshot *snapshot, const json_t *summary)
{
	struct vl_plan *plan = xcalloc(1, sizeof(*plan));
	const json_t *maps = json_object_get(summary, "maps");
	size_t next_map = 0;

	plan->vls = get_code(summary, "vls", 15);
	plan->sls_per_level = get_code(summary, "sls_per_level", SL_COUNT);
	plan->qos_levels = get_code(summary, "qos_levels", SL_COUNT);
	plan->level_is_top_bit = json_get_flag(summary, "level_is_top_bit");
	plan->path_sls = snapshot->path_sls;
	snapshot->path_sls = NULL;
	for (size_t input = 0; input < ARRAY_SIZE(plan->maps); input++)
		for (size_t output = 0; output < ARRAY_SIZE(plan->maps[0]); output++)
			json_to_guid(json_array_get(maps, next_map++), &plan->maps[input][output]);
	if (!json_get_flag(summary, "has_classes"))
		return plan;
	plan->port_classes = xmalloc(snapshot->port_count);
	for (size_t port = 0; port < snapshot->port_count; port++)
		plan->port_classes[port] = snapshot->ports[port].vl_class;
	return plan;
}

static struct guid_list read_guids(const json_t *routing, const char *key)
{
	const json_t *guids = json_object_get(routing, key);
	struct guid_list list = { .count = json_array_size(guids) };

	list.guids = xcalloc(list.count, sizeof(uint64_t));
	for (size_t i = 0; i < list.count; i++)
		json_to_guid(json_array_get(guids, i), &list.guids[i]);
	return list;
}

static struct routing_options read_routing(const json_t *routing)
{
	return (struct routing_options){
		.engines = json_string_value(json_object_get(routing, "engines")),
		.vls = get_code(routing, "vls", 15),
		.qos_levels = get_code(routing, "qos_levels", SL_COUNT),
		.threads = get_code(routing, "threads", UINT8_MAX),
		.allow_credit_loops = json_get_flag(routing, "allow_credit_loops"),
		.roots = read_guids(routing, "roots"),
		.compute_nodes = read_guids(routing, "compute_nodes"),
		.io_nodes = read_guids(routing, "io_nodes"),
		.order = read_guids(routing, "order"),
		.tables_file = json_string_value(json_object_get(routing, "tables_file")),
	};
}

bool snapshot_finish(struct snapshot *snapshot, json_t *summary)
{
	const json_t *local = json_object_get(summary, "local_port");
	const json_t *plan = json_object_get(summary, "vl_plan");

	finish_topology(snapshot);
	snapshot->summary = json_incref(summary);
	snapshot->engine = json_string_value(json_object_get(summary, "engine"));
	snapshot->is_read_only = json_get_flag(summary, "read_only");
	snapshot->routing = read_routing(json_object_get(summary, "routing"));
	if (snapshot->tables && json_is_object(plan))
		snapshot->tables->vl_plan = read_plan(snapshot, plan);
	snapshot->local_port = topology_find_port(snapshot->topology, json_get_guid(local, "guid"),
						  get_code(local, "port", NODE_MAX_PORTS));
	if (snapshot->local_port == NO_INDEX)
		return false;
	snapshot->topology->origin = snapshot->topology->ports[snapshot->local_port].node;
	return true;
}
