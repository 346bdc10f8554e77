#include "sm/plan/capture_view.h"

#include "base/alloc.h"
#include "sm/access/paths.h"
#include "sm/plan/capture.h"

static uint16_t pkeys_in_use(const struct device_port *port)
{
	unsigned int count = port->pkeys ? port_pkey_capacity(port) : 0;

	while (count && !(port->pkeys[count - 1] & PKEY_BASE_MASK))
		count--;
	return (uint16_t)count;
}

/* The ports of one device that differ from each other. */
struct distinct_ports {
	struct view_port ports[NODE_MAX_PORTS + 1];
	const uint16_t *pkeys[NODE_MAX_PORTS + 1];
	unsigned int count;
	uint8_t positions[NODE_MAX_PORTS + 1]; /* by port number */
	size_t pkey_count;
};

static void copy_port(struct view_port *out, struct device_port *port, bool has_tables)
{
	/* Ports and nodes are compared byte by byte, padding included. */
	memset(out, 0, sizeof(*out));
	memcpy(&out->info, &port->info, sizeof(out->info));
	out->info.m_key = port_end(port)->m_key;
	out->is_hidden_exit = has_tables && port_is_hidden_exit(port);
	out->reset_at = port->reset_at;
	out->pkey_count = pkeys_in_use(port);
}

static bool have_same_bytes(const void *one, const void *other, size_t count)
{
	return !count || !memcmp(one, other, count);
}

static void add_port(struct distinct_ports *distinct, struct device_port *port, bool has_tables)
{
	struct view_port *copy = &distinct->ports[distinct->count];
	unsigned int at = 0;

	copy_port(copy, port, has_tables);
	distinct->pkeys[distinct->count] = port->pkeys;
	while (at < distinct->count &&
	       !(have_same_bytes(&distinct->ports[at], copy, sizeof(*copy)) &&
		 have_same_bytes(distinct->pkeys[at], port->pkeys,
				 copy->pkey_count * sizeof(uint16_t))))
		at++;
	distinct->positions[port->number] = (uint8_t)at;
	if (at < distinct->count)
		return;
	distinct->count++;
	distinct->pkey_count += copy->pkey_count;
}

static struct view_node *copy_device(struct device *device, bool has_tables)
{
	struct distinct_ports distinct;

	distinct.pkey_count = distinct.count = 0;
	DEVICE_FOR_EACH_PORT(port, device)
		add_port(&distinct, port, has_tables);

	size_t ports_at = roundup(offsetof(struct view_node, port_offsets) +
					  (device->info.port_count + 1U) * sizeof(uint16_t),
				  _Alignof(struct view_port));
	size_t pkeys_at = ports_at + distinct.count * sizeof(struct view_port);
	size_t bytes = pkeys_at + distinct.pkey_count * sizeof(uint16_t);
	struct view_node *node = xcalloc(1, bytes);

	node->references = 1;
	node->bytes = (uint32_t)bytes;
	node->info = device->info;
	node->admitted_at = device->admitted_at;
	node->switch_info = device->sw.info;
	memcpy(node->description, device->description, sizeof(node->description));
	node->failing = device_is_failing(device) || !paths_reachable_port(device);
	DEVICE_FOR_EACH_PORT(port, device)
		node->port_offsets[port->number] =
			(uint16_t)(ports_at +
				   distinct.positions[port->number] * sizeof(struct view_port));
	for (unsigned int at = 0; at < distinct.count; at++) {
		size_t pkey_bytes = distinct.ports[at].pkey_count * sizeof(uint16_t);

		distinct.ports[at].pkeys_offset = (uint32_t)pkeys_at;
		if (pkey_bytes)
			memcpy((uint8_t *)node + pkeys_at, distinct.pkeys[at], pkey_bytes);
		pkeys_at += pkey_bytes;
	}
	memcpy((uint8_t *)node + ports_at, distinct.ports,
	       distinct.count * sizeof(struct view_port));
	return node;
}

static bool have_same_contents(const struct view_node *one, const struct view_node *other)
{
	size_t skipped = offsetof(struct view_node, info);

	return one->bytes == other->bytes &&
	       !memcmp((const uint8_t *)one + skipped, (const uint8_t *)other + skipped,
		       one->bytes - skipped);
}

static void refresh_node(struct captured_node *node, bool has_tables)
{
	const struct view_node *copy = copy_device(node->device, has_tables);
	bool is_same = node->published && have_same_contents(node->published, copy);

	view_node_unref(is_same ? copy : node->published);
	if (!is_same)
		node->published = copy;
	/* A node can come back within reach with no change of its own. */
	node->has_changed = node->published->failing;
}

/* The hosts behind such a switch are out of reach too, with no change of their own. */
static bool has_unreachable_switch(const struct subnet *subnet, const struct topology *topology)
{
	for (uint32_t at = 0; at < topology->switch_count; at++)
		if (!paths_reachable_port(subnet_switch_at(subnet, topology, at)))
			return true;
	return false;
}

static void share_nodes(struct subnet *subnet, struct view *view)
{
	bool copies_all = has_unreachable_switch(subnet, view->topology);

	SUBNET_FOR_EACH_LISTED(device, subnet)
		device_outdate_view(device);
	for (uint32_t index = 0; index < view->topology->node_count; index++) {
		struct captured_node *node = &subnet->captured[index];

		if (copies_all || node->has_changed || !node->published)
			refresh_node(node, view->tables);
		view->nodes[index] = view_node_ref(node->published);
	}
}

static void list_managers(struct view *view, const struct mastership *mastership)
{
	const struct peers *peers = mastership_peers(mastership);

	view->managers = xcalloc(peers->count + 1, sizeof(*view->managers));
	if (!view->config->options.read_only)
		view->managers[view->manager_count++] =
			(struct view_manager){ mastership_self(mastership), view->local_port,
					       true };
	for (const struct peer *peer = peers->list; peer < peers->list + peers->count; peer++) {
		uint32_t port = topology_find_end_port(view->topology, peer->info.guid);

		if (port != NO_INDEX)
			view->managers[view->manager_count++] = (struct view_manager){
				peer->info, port, mastership_allows(mastership, peer->info.guid)
			};
	}
}

struct view *capture_view(struct subnet *subnet, const struct topology *topology,
			  const struct tables *tables, const struct config *config,
			  const struct mastership *mastership)
{
	struct view *view = xmalloc(sizeof(*view));

	*view = (struct view){
		.topology = topology_ref(topology),
		.tables = tables ? tables_ref(tables) : NULL,
		.config = config_ref(config),
		.nodes = xcalloc(topology->node_count, sizeof(*view->nodes)),
		.local_port = captured_index(topology, subnet->local),
		.references = 1,
	};
	share_nodes(subnet, view);
	list_managers(view, mastership);
	return view;
}
