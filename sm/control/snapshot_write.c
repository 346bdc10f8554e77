#include <sodium.h>
#include <string.h>

#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/snapshot_write.h"
#include "sm/health/port_ability.h"
#include "sm/policy/routing_options.h"

/* Most members of most ports are 0, and a large fabric has 100,000 ports. */
static void put_unless_zero(json_t *object, const char *key, unsigned int number)
{
	if (number)
		json_put_count(object, key, number);
}

static struct packed_port pack_port(const struct view *view, uint32_t index)
{
	const struct topology *topology = view->topology;
	const struct port *port = &topology->ports[index];
	struct snapshot_port ability =
		view->nodes ? port_ability(view, index) : (struct snapshot_port){ 0 };
	const struct vl_plan *plan = view->tables ? view->tables->vl_plan : NULL;
	struct packed_port packed = {
		.guid = port->guid,
		.lid = port->lid,
		.lmc = port->lmc,
		.state = ability.state,
		.physical_state = ability.physical_state,
		.vl_class = plan && plan->port_classes ? plan->port_classes[index] : 0,
	};

	if (port->peer == NO_INDEX)
		return packed;
	packed.peer_node = topology->ports[port->peer].node;
	packed.peer_port = topology->ports[port->peer].number;
	packed.lanes = port->lanes;
	packed.speed = port->speed;
	packed.max_lanes = ability.max_lanes;
	packed.max_speed = ability.max_speed;
	packed.mtu = port->mtu;
	packed.vls = port->vls;
	packed.avoid = port->avoid;
	return packed;
}

static json_t *port_item(const struct view *view, uint32_t index)
{
	const struct packed_port port = pack_port(view, index);
	json_t *item = json_object();

	if (port.guid)
		json_put(item, "port_guid", json_guid(port.guid));
	put_unless_zero(item, "lid", port.lid);
	put_unless_zero(item, "lmc", port.lmc);
	put_unless_zero(item, "state", port.state);
	put_unless_zero(item, "physical_state", port.physical_state);
	put_unless_zero(item, "vl_class", port.vl_class);
	if (!port.peer_port)
		return item;
	json_put_count(item, "peer_node", port.peer_node);
	json_put_count(item, "peer_port", port.peer_port);
	put_unless_zero(item, "lanes", port.lanes);
	put_unless_zero(item, "speed", port.speed);
	put_unless_zero(item, "max_lanes", port.max_lanes);
	put_unless_zero(item, "max_speed", port.max_speed);
	put_unless_zero(item, "mtu", port.mtu);
	put_unless_zero(item, "vls", port.vls);
	if (port.avoid)
		json_put_flag(item, "avoid", true);
	return item;
}

static json_t *node_item(const struct view *view, uint32_t index)
{
	const struct node *node = &view->topology->nodes[index];
	json_t *item = json_object(), *ports = json_array();

	for (uint32_t number = 0; number <= node->port_count; number++)
		json_array_append_new(ports, port_item(view, node->first_port + number));
	json_put(item, "guid", json_guid(node->guid));
	json_put(item, "system_guid", json_guid(node->system_guid));
	json_put_text(item, "name", node->description);
	json_put_text(item, "type", describe_node_type(node));
	json_put_count(item, "vendor_id", node->vendor_id);
	json_put_count(item, "device_id", node->device_id);
	if (node->enhanced_port0)
		json_put_flag(item, "enhanced_port0", true);
	json_put(item, "ports", ports);
	return item;
}

static json_t *encode_row(const uint8_t *row, size_t length)
{
	size_t size = 2 * length + 1;
	char *text = xmalloc(size);
	json_t *encoded = json_stringn_nocheck(sodium_bin2hex(text, size, row, length), size - 1);

	free(text);
	return encoded;
}

json_t *snapshot_routes_item(const struct tables *tables, uint32_t switch_index)
{
	json_t *item = json_object();

	json_put(item, "switch", json_guid(topology_switch(tables->topology, switch_index)->guid));
	json_put(item, "lft", encode_row(tables_row(tables, switch_index), tables->stride));
	if (tables->vl_plan && tables->vl_plan->path_sls)
		json_put(item, "path_sls",
			 encode_row(tables->vl_plan->path_sls +
					    (size_t)switch_index * tables->stride,
				    tables->stride));
	return item;
}

static void append_bytes(struct snapshot_bytes *packed, const void *bytes, size_t size)
{
	memcpy(packed->bytes + packed->size, bytes, size);
	packed->size += size;
}

static json_t *pack_nodes(const struct view *view, size_t *cursor, struct snapshot_bytes *packed)
{
	enum {
		ITEM_BYTES = 16384,
		NODE_BYTES =
			sizeof(struct packed_node) + (UINT8_MAX + 1) * sizeof(struct packed_port),
	};
	size_t first = *cursor;

	*packed = (struct snapshot_bytes){ xmalloc(ITEM_BYTES + NODE_BYTES), 0 };
	for (; *cursor < view->topology->node_count && packed->size < ITEM_BYTES; ++*cursor) {
		const struct node *node = &view->topology->nodes[*cursor];
		struct packed_node head = {
			.guid = node->guid,
			.system_guid = node->system_guid,
			.vendor_id = node->vendor_id,
			.device_id = node->device_id,
			.type = node->type,
			.port_count = node->port_count,
			.enhanced_port0 = node->enhanced_port0,
			.is_aggregation = node->is_aggregation,
		};

		memcpy(head.description, node->description,
		       strnlen(node->description, sizeof(head.description)));
		append_bytes(packed, &head, sizeof(head));
		for (uint32_t number = 0; number <= node->port_count; number++) {
			struct packed_port port = pack_port(view, node->first_port + number);

			append_bytes(packed, &port, sizeof(port));
		}
	}
	return json_pack("{sI}", "nodes", (json_int_t)(*cursor - first));
}

static json_t *pack_routes(const struct tables *tables, uint32_t at, struct snapshot_bytes *packed)
{
	*packed = (struct snapshot_bytes){ xreallocarray(NULL, 2, tables->stride), 0 };
	append_bytes(packed, tables_row(tables, at), tables->stride);
	if (tables->vl_plan && tables->vl_plan->path_sls)
		append_bytes(packed, tables->vl_plan->path_sls + (size_t)at * tables->stride,
			     tables->stride);
	return json_pack("{so}", "switch", json_guid(topology_switch(tables->topology, at)->guid));
}

json_t *snapshot_next_item(const struct view *view, bool with_routes, size_t *cursor,
			   struct snapshot_bytes *packed)
{
	const struct topology *topology = view->topology;

	if (*cursor < topology->node_count)
		return packed ? pack_nodes(view, cursor, packed) :
				node_item(view, (uint32_t)(*cursor)++);

	uint32_t at = (uint32_t)(*cursor)++ - topology->node_count;

	if (!with_routes || !view->tables || at >= topology->switch_count)
		return NULL;
	return packed ? pack_routes(view->tables, at, packed) :
			snapshot_routes_item(view->tables, at);
}

static json_t *plan_summary(const struct vl_plan *plan)
{
	json_t *summary = json_object(), *maps = json_array();

	for (size_t input = 0; input < ARRAY_SIZE(plan->maps); input++)
		for (size_t output = 0; output < ARRAY_SIZE(plan->maps[0]); output++)
			json_array_append_new(maps, json_guid(plan->maps[input][output]));
	json_put_count(summary, "vls", plan->vls);
	json_put_count(summary, "sls_per_level", plan->sls_per_level);
	json_put_count(summary, "qos_levels", plan->qos_levels);
	json_put_flag(summary, "level_is_top_bit", plan->level_is_top_bit);
	json_put_flag(summary, "has_classes", plan->port_classes);
	json_put(summary, "maps", maps);
	return summary;
}

static json_t *guids_summary(const struct guid_list *list)
{
	json_t *guids = json_array();

	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(guids, json_guid(list->guids[i]));
	return guids;
}

static json_t *routing_summary(const struct config *config)
{
	struct routing_options options = routing_options_from(config);
	json_t *summary = json_object();

	json_put_text(summary, "engines", options.engines);
	json_put_count(summary, "vls", options.vls);
	json_put_count(summary, "qos_levels", options.qos_levels);
	json_put_count(summary, "threads", options.threads);
	json_put_flag(summary, "allow_credit_loops", options.allow_credit_loops);
	json_put(summary, "roots", guids_summary(&options.roots));
	json_put(summary, "compute_nodes", guids_summary(&options.compute_nodes));
	json_put(summary, "io_nodes", guids_summary(&options.io_nodes));
	json_put(summary, "order", guids_summary(&options.order));
	json_put_text(summary, "tables_file", options.tables_file);
	return summary;
}

json_t *snapshot_summary(const struct view *view, const char *engine)
{
	const struct vl_plan *plan = view->tables ? view->tables->vl_plan : NULL;
	json_t *summary = json_object();

	json_put(summary, "local_port", describe_port(view->topology, view->local_port));
	json_put_text(summary, "engine", engine);
	json_put_flag(summary, "read_only", view->config->options.read_only);
	json_put(summary, "routing", routing_summary(view->config));
	json_put(summary, "vl_plan", plan ? plan_summary(plan) : json_null());
	return summary;
}
