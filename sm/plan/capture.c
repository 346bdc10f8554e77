#include "sm/plan/capture.h"

#include "base/alloc.h"
#include "sm/access/paths.h"
#include "sm/attributes/port_settings.h"
#include "sm/discovery/discovery.h"
#include "sm/discovery/neighbours.h"

/* A standby looks at a cable from one end only, and writes across none. */
static bool includes_device(const struct device *device, enum capture_scope scope)
{
	return scope == CAPTURE_ALL || device->admission == DEVICE_ADMITTED;
}

static bool includes_cable(const struct device_port *port, enum capture_scope scope)
{
	const struct device_port *peer = port->peer;

	if (!peer || scope == CAPTURE_ALL)
		return peer;
	return port_is_confirmed_at_both_ends(port) && port->info.state > PORT_DOWN &&
	       peer->info.state > PORT_DOWN && includes_device(port->device, scope) &&
	       includes_device(peer->device, scope);
}

bool capture_would_include(const struct device_port *port)
{
	return port->number ? includes_cable(port, CAPTURE_ADMITTED) :
			      includes_device(port->device, CAPTURE_ADMITTED);
}

bool port_is_hidden_exit(const struct device_port *port)
{
	return port_is_external(port) && port->info.state == PORT_ACTIVE &&
	       port->progress == LINK_NEW && !port_is_quarantined(port) &&
	       !(port->peer && capture_would_include(port)) &&
	       port->device->captured_node != NO_INDEX;
}

static void describe_link(const struct options *options, const struct device_port *port,
			  struct port *out)
{
	const struct device_port *peer = port->peer;
	/* Both ends get one reading. A switch's is the fresher, since it reports changes. */
	bool peer_knows =
		peer && peer->info.state &&
		(!port->info.state || (port_is_external(peer) && !port_is_external(port)));
	const struct device_port *reader = peer_knows ? peer : port;

	out->lanes = link_lanes_from_code(reader->info.width_active);
	out->speed = (uint8_t)port_speed(reader);
	out->mtu = settings_mtu(reader);
	out->vls = vl_count_from_code(settings_vls(options, reader));
}

static void describe_port(const struct options *options, const struct device_port *port,
			  struct port *out)
{
	describe_link(options, port, out);
	if (port_is_external(port))
		return;
	out->guid = port->guid;
	out->lid = port->info.lid <= LID_UNICAST_TOP ? port->info.lid : 0;
	out->lmc = port->info.lmc;
}

static void add_device(struct topology_builder *builder, const struct options *options,
		       struct device *device, enum capture_scope scope)
{
	struct node node = {
		.guid = device->guid,
		.system_guid = device->info.system_guid,
		.vendor_id = device->info.vendor_id,
		.device_id = device->info.device_id,
		.type = device->info.type,
		.port_count = device->info.port_count,
		.enhanced_port0 = device->sw.info.enhanced_port0,
	};

	memcpy(node.description, device->description, NODE_DESCRIPTION_BYTES);
	/* This cannot fail: the subnet has the builder's limits. */
	int handle = topology_builder_add(builder, &node);

	device->captured_node = (uint32_t)handle;
	DEVICE_FOR_EACH_PORT(port, device)
		if (!port->number || includes_cable(port, scope))
			describe_port(options, port,
				      topology_builder_port(builder, handle, port->number));
}

static struct topology *build(struct subnet *subnet, const struct options *options,
			      enum capture_scope scope)
{
	struct topology_builder *builder = topology_builder_create();

	add_device(builder, options, subnet->local->device, scope);
	HASH_FOR_EACH(device, subnet->devices) {
		if (!includes_device(device, scope))
			device->captured_node = NO_INDEX;
		else if (device != subnet->local->device)
			add_device(builder, options, device, scope);
	}
	HASH_FOR_EACH(device, subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device)
			if (port->peer &&
			    port->peer->device->captured_node >= device->captured_node &&
			    includes_cable(port, scope))
				topology_builder_link(
					builder, (int)device->captured_node, port->number,
					(int)port->peer->device->captured_node, port->peer->number);
	struct topology *topology = topology_builder_finish(builder);

	for (uint32_t node = 0; node < topology->node_count; node++)
		subnet_find(subnet, topology->nodes[node].guid)->captured_node = node;
	return topology;
}

/* The manager stays, then whoever carries traffic. */
static int standing(const struct subnet *subnet, const struct device_port *port)
{
	return port == subnet->local ? 2 : port_is_live(port);
}

static bool quarantine_duplicates(struct subnet *subnet, const struct topology *topology)
{
	bool any = false;

	for (uint32_t i = 1; i < topology->end_port_count; i++) {
		uint32_t one = topology->end_ports[i - 1], other = topology->end_ports[i];

		if (topology->ports[one].guid != topology->ports[other].guid)
			continue;
		struct device_port *first = subnet_port_at(subnet, topology, one);
		struct device_port *second = subnet_port_at(subnet, topology, other);
		bool first_stays = standing(subnet, first) >= standing(subnet, second);
		struct device_port *duplicate = first_stays ? second : first;

		for (; paths_reach(duplicate); any = true)
			neighbour_quarantine(paths_via(duplicate),
					     port_place(first_stays ? first : second));
	}
	return any;
}

struct topology *capture_topology(struct subnet *subnet, const struct config *config,
				  enum capture_scope scope)
{
	for (;;) {
		discovery_drop_unreachable(subnet);
		struct topology *topology = build(subnet, &config->options, scope);

		if (!quarantine_duplicates(subnet, topology)) {
			name_map_apply(config->names, topology);
			subnet->nodes_changed = false;
			return topology;
		}
		topology_unref(topology);
	}
}

static uint32_t included_peer(const struct topology *topology, const struct device_port *port)
{
	return includes_cable(port, CAPTURE_ADMITTED) ? captured_index(topology, port->peer) :
							NO_INDEX;
}

static bool keeps_end_ports(const struct subnet *subnet, const struct topology *last)
{
	SUBNET_FOR_EACH_LISTED(device, subnet)
	if (includes_device(device, CAPTURE_ADMITTED) != (device->captured_node != NO_INDEX))
		return false;
	SUBNET_FOR_EACH_LISTED(device, subnet)
	{
		if (device_is_switch(device) || device->captured_node == NO_INDEX)
			continue;
		DEVICE_FOR_EACH_PORT(port, device)
			if (last->ports[captured_index(last, port)].peer !=
			    included_peer(last, port))
				return false;
	}
	return !subnet->nodes_changed;
}

static void update_link(struct topology *topology, const struct options *options,
			const struct device_port *port)
{
	struct port *out = &topology->ports[captured_index(topology, port)];

	out->peer = included_peer(topology, port);
	out->lanes = out->speed = out->mtu = out->vls = 0;
	if (out->peer != NO_INDEX || !port->number)
		describe_link(options, port, out);
}

struct topology *capture_links(struct subnet *subnet, const struct options *options,
			       const struct topology *last)
{
	if (!keeps_end_ports(subnet, last))
		return NULL;

	struct topology *topology = topology_copy(last);

	for (uint32_t port = 0; port < topology->port_count; port++)
		topology->ports[port].avoid = false;
	SUBNET_FOR_EACH_LISTED(device, subnet)
	{
		if (device->captured_node == NO_INDEX)
			continue;
		DEVICE_FOR_EACH_PORT(port, device) {
			update_link(topology, options, port);
			if (port->peer && port->peer->device->captured_node != NO_INDEX)
				update_link(topology, options, port->peer);
		}
	}
	return topology;
}

static uint16_t pkeys_in_use(const struct device_port *port)
{
	unsigned int count = port->pkeys ? port_pkey_capacity(port) : 0;

	while (count && !(port->pkeys[count - 1] & PKEY_BASE_MASK))
		count--;
	return (uint16_t)count;
}

struct view_builder {
	struct view *view;
	size_t pkey_count, pkey_capacity;
};

static void copy_device(struct view_builder *builder, struct device *device)
{
	struct view *view = builder->view;
	struct view_node *node = &view->nodes[device->captured_node];

	node->info = device->info;
	node->switch_info = device->sw.info;
	memcpy(node->description, device->description, sizeof(node->description));
	node->failing = device_is_failing(device) || !paths_reachable_port(device);
	DEVICE_FOR_EACH_PORT(port, device) {
		struct view_port *out = &view->ports[captured_index(view->topology, port)];

		out->info = port->info;
		out->info.m_key = port_end(port)->m_key;
		out->is_hidden_exit = view->tables && port_is_hidden_exit(port);
		out->first_pkey = (uint32_t)builder->pkey_count;
		out->pkey_count = pkeys_in_use(port);
		for (unsigned int slot = 0; slot < out->pkey_count; slot++)
			*ARRAY_PUSH(view->pkeys, builder->pkey_count, builder->pkey_capacity) =
				port->pkeys[slot];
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
	struct view_builder builder = { .view = view, .pkey_capacity = 1 };

	*view = (struct view){
		.topology = topology_ref(topology),
		.tables = tables ? tables_ref(tables) : NULL,
		.config = config_ref(config),
		.nodes = xcalloc(topology->node_count, sizeof(*view->nodes)),
		.ports = xcalloc(topology->port_count, sizeof(*view->ports)),
		.pkeys = xcalloc(builder.pkey_capacity, sizeof(*view->pkeys)),
		.local_port = captured_index(topology, subnet->local),
		.references = 1,
	};
	HASH_FOR_EACH(device, subnet->devices)
		if (device->captured_node != NO_INDEX)
			copy_device(&builder, device);
	list_managers(view, mastership);
	return view;
}
