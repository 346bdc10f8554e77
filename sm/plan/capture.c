#include "sm/plan/capture.h"

#include "base/alloc.h"
#include "fabric/topology_merge.h"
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
	return scope == CAPTURE_ALL ? port->peer != NULL : port_has_admitted_cable(port);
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

struct capture {
	struct subnet *subnet;
	const struct config *config;
	enum capture_scope scope;
	const struct topology *last; /* NULL to look at all devices, and not only at the listed */
};

static struct device *next_device(const struct capture *capture, const struct device *device)
{
	if (!device)
		return capture->last ? TAILQ_FIRST(&capture->subnet->listed) :
				       capture->subnet->devices;
	return capture->last ? TAILQ_NEXT(device, listing) : device->hh.next;
}

static void add_device(struct topology_builder *builder, const struct device *device,
		       enum capture_scope scope)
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

	DEVICE_FOR_EACH_PORT(port, device) {
		if (port_is_external(port) || (port->number && !includes_cable(port, scope)))
			continue;

		struct port *out = topology_builder_port(builder, handle, port->number);

		out->guid = port->guid ? port->guid : device->guid + port->number;
		out->lid = port->info.lid <= LID_UNICAST_TOP ? port->info.lid : 0;
		out->lmc = port->info.lmc;
	}
}

/* Whether the last topology has the device with the right end ports, whatever their cables. */
static bool can_keep_node(const struct capture *capture, const struct device *device)
{
	if (!capture->last || device->captured_node == NO_INDEX || device->needs_capture ||
	    !includes_device(device, capture->scope))
		return false;
	DEVICE_FOR_EACH_PORT(port, device)
		if (!device_is_switch(device) &&
		    includes_cable(port, capture->scope) !=
			    (capture->last->ports[captured_index(capture->last, port)].guid != 0))
			return false;
	return true;
}

/* Gives the nodes that are new or have changed, and clears their places in subnet->captured. */
static struct topology *describe_changed_nodes(const struct capture *capture)
{
	struct topology_builder *builder = topology_builder_create();

	for (struct device *device = NULL; (device = next_device(capture, device));) {
		if (can_keep_node(capture, device))
			continue;
		device_leave_capture(device);
		device->needs_capture = false;
		if (includes_device(device, capture->scope))
			add_device(builder, device, capture->scope);
	}

	struct topology *changed = topology_builder_finish_uncabled(builder);

	name_map_apply(capture->config->names, changed);
	return changed;
}

/* The nodes that were kept are in the same order as before. */
static void number_devices(const struct capture *capture, const struct topology *topology)
{
	struct subnet *subnet = capture->subnet;
	struct captured_node *before = subnet->captured;
	uint32_t old_count = capture->last ? capture->last->node_count : 0, old = 0;

	subnet->captured_count = topology->node_count;
	subnet->captured = xcalloc(topology->node_count, sizeof(*subnet->captured));
	for (uint32_t node = 0; node < topology->node_count; node++) {
		struct captured_node *now = &subnet->captured[node];
		uint64_t guid = topology->nodes[node].guid;

		while (old < old_count && !before[old].device)
			old++;

		bool is_kept = old < old_count && capture->last->nodes[old].guid == guid;

		if (is_kept)
			*now = before[old];
		else
			now->device = subnet_find(subnet, guid);
		now->is_readdressed = !is_kept;
		if (!is_kept || old != node)
			now->device->captured_node = node;
		old += is_kept;
	}
	free(before);
}

/* NULL if the last topology has the right nodes. Consumes changed. */
static struct topology *merge_nodes(const struct capture *capture, struct topology *changed)
{
	const struct topology *last = capture->last;

	if (!last)
		return changed;

	bool *dropped = xcalloc(last->node_count, sizeof(*dropped));
	bool differs = changed->node_count;

	for (uint32_t node = 0; node < last->node_count; node++) {
		dropped[node] = !capture->subnet->captured[node].device;
		differs |= dropped[node];
	}

	struct topology *merged = differs ? topology_merge(last, dropped, changed) : NULL;

	free(dropped);
	topology_unref(changed);
	return merged;
}

static void update_link(const struct capture *capture, struct topology *topology,
			const struct device_port *port)
{
	struct port *out = &topology->ports[captured_index(topology, port)];

	out->peer = includes_cable(port, capture->scope) ? captured_index(topology, port->peer) :
							   NO_INDEX;
	out->lanes = out->speed = out->mtu = out->vls = 0;
	if (out->peer != NO_INDEX || !port->number)
		describe_link(&capture->config->options, port, out);
}

static void update_links(const struct capture *capture, struct topology *topology)
{
	for (uint32_t port = 0; capture->last && port < topology->port_count; port++)
		topology->ports[port].avoid = false;
	for (struct device *device = NULL; (device = next_device(capture, device));) {
		if (device->captured_node == NO_INDEX)
			continue;
		DEVICE_FOR_EACH_PORT(port, device) {
			update_link(capture, topology, port);
			if (capture->last && port->peer &&
			    port->peer->device->captured_node != NO_INDEX)
				update_link(capture, topology, port->peer);
		}
	}
}

static struct topology *build(const struct capture *capture)
{
	struct topology *topology = merge_nodes(capture, describe_changed_nodes(capture));

	if (topology) {
		number_devices(capture, topology);
		topology->origin = capture->subnet->local->device->captured_node;
	} else {
		topology = topology_copy_cables(capture->last);
	}
	update_links(capture, topology);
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
				  enum capture_scope scope, const struct topology *last)
{
	struct capture capture = { subnet, config, scope, subnet->config_changed ? NULL : last };

	subnet->config_changed = false;
	for (;; capture.last = NULL) {
		discovery_drop_unreachable(subnet);

		struct topology *topology = build(&capture);

		if (topology->owner || !quarantine_duplicates(subnet, topology))
			return topology;
		topology_unref(topology);
	}
}
