#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "protocol/snapshot.h"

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
static uint8_t get_code(const json_t *item, const char *key, json_int_t max)
{
	json_int_t code = json_get_integer(item, key);

	return code >= 0 && code <= max ? (uint8_t)code : 0;
}

static bool add_port(struct snapshot *snapshot, int node, unsigned int number, const json_t *item)
{
	struct port *port = topology_builder_port(snapshot->builder, node, number);
	json_int_t peer_node = json_get_integer(item, "peer_node");
	uint8_t peer_port = get_code(item, "peer_port", NODE_MAX_PORTS);

	port->guid = json_get_guid(item, "port_guid");
	port->lid = (uint16_t)json_get_integer(item, "lid");
	port->lmc = get_code(item, "lmc", 7);
	port->lanes = get_code(item, "lanes", UINT8_MAX);
	port->speed = get_code(item, "speed", SPEED_COUNT - 1);
	port->mtu = get_code(item, "mtu", 15);
	port->vls = get_code(item, "vls", 15);
	port->avoid = json_get_flag(item, "avoid");
	*ARRAY_PUSH(snapshot->ports, snapshot->port_count, snapshot->port_capacity) =
		(struct snapshot_port){
			.state = get_code(item, "state", 15),
			.physical_state = get_code(item, "physical_state", 15),
			.max_lanes = get_code(item, "max_lanes", UINT8_MAX),
			.max_speed = get_code(item, "max_speed", SPEED_COUNT - 1),
			.vl_class = get_code(item, "vl_class", 15),
		};
	/* A cable is laid when its second node arrives. */
	if (!peer_port || peer_node > node)
		return true;
	return peer_node >= 0 &&
	       !topology_builder_link(snapshot->builder, node, number, (int)peer_node, peer_port);
}

static bool add_node(struct snapshot *snapshot, const json_t *item)
{
	const json_t *ports = json_object_get(item, "ports");
	const char *type = json_get_text(item, "type");
	struct node node = {
		.guid = json_get_guid(item, "guid"),
		.system_guid = json_get_guid(item, "system_guid"),
		.vendor_id = (uint32_t)json_get_integer(item, "vendor_id"),
		.device_id = (uint16_t)json_get_integer(item, "device_id"),
		.type = !strcmp(type, "switch") ? NODE_SWITCH : NODE_CA,
		.port_count = (uint8_t)(json_array_size(ports) - 1),
		.enhanced_port0 = json_get_flag(item, "enhanced_port0"),
	};

	if (!strcmp(type, "router"))
		node.type = NODE_ROUTER;
	snprintf(node.description, sizeof(node.description), "%s", json_get_text(item, "name"));

	size_t first_port = snapshot->port_count;
	int handle = topology_builder_add(snapshot->builder, &node);
	if (handle < 0)
		return false;
	for (unsigned int number = 0; number <= node.port_count; number++)
		if (!add_port(snapshot, handle, number, json_array_get(ports, number)))
			return false;
	snapshot->ports[first_port].is_aggregation = !strcmp(type, "aggregation");
	return true;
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

static bool decode_row(const json_t *text, uint8_t *row, size_t size)
{
	return json_string_length(text) == 2 * size &&
	       !sodium_hex2bin(row, size, json_string_value(text), 2 * size, NULL, NULL, NULL);
}

static bool add_routes(struct snapshot *snapshot, const json_t *item)
{
	finish_topology(snapshot);

	const struct topology *topology = snapshot->topology;
	const json_t *path_sls = json_object_get(item, "path_sls");
	uint32_t node = topology_find_node(topology, json_get_guid(item, "switch"));

	if (node == NO_INDEX || topology->nodes[node].type != NODE_SWITCH)
		return false;
	if (!snapshot->tables)
		snapshot->tables = tables_create(topology);

	size_t stride = snapshot->tables->stride;
	size_t offset = topology->nodes[node].switch_index * stride;

	if (path_sls && !snapshot->path_sls)
		snapshot->path_sls = xcalloc(topology->switch_count, stride);
	return decode_row(json_object_get(item, "lft"), snapshot->tables->ports + offset, stride) &&
	       (!path_sls || decode_row(path_sls, snapshot->path_sls + offset, stride));
}

bool snapshot_add_item(struct snapshot *snapshot, const json_t *item)
{
	if (json_object_get(item, "lft"))
		return add_routes(snapshot, item);
	return snapshot->builder && add_node(snapshot, item);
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
		snapshot->tables->plan = read_plan(snapshot, plan);
	snapshot->local_port = topology_find_port(snapshot->topology, json_get_guid(local, "guid"),
						  get_code(local, "port", NODE_MAX_PORTS));
	if (snapshot->local_port == NO_INDEX)
		return false;
	snapshot->topology->origin = snapshot->topology->ports[snapshot->local_port].node;
	return true;
}
