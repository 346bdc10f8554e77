#include "sm/plan/changes.h"

#include <stdio.h>

#include "fabric/same_cable.h"

struct comparison {
	struct subnet *subnet;
	struct link_damping *damping;
	const struct topology *before, *after;
	bool differs;
};

static void report_link(struct comparison *comparison, const struct topology *topology,
			uint32_t port, const char *kind, int priority, const char *what)
{
	uint32_t peer = topology->ports[port].peer;

	comparison->differs = true;
	events_emit(comparison->subnet->events,
		    (struct event){ .kind = kind,
				    .priority = priority,
				    .at = topology_place(topology, port),
				    .peer = topology_place(topology, peer) },
		    "the link between %s and %s %s", topology_label(topology, port).text,
		    topology_label(topology, peer).text, what);
}

/* Each cable is told once, from its switch end. */
static bool speaks_for_cable(const struct topology *topology, uint32_t port)
{
	uint32_t peer = topology->ports[port].peer;

	if (peer == NO_INDEX)
		return false;
	bool at_switch = topology_node_of(topology, port)->type == NODE_SWITCH;

	return at_switch == (topology_node_of(topology, peer)->type == NODE_SWITCH) ? port <= peer :
										      at_switch;
}

static void report_node(const struct comparison *comparison, const struct node *node, bool found)
{
	/* A host's link says it all. */
	if (node->type == NODE_SWITCH)
		events_emit(comparison->subnet->events,
			    (struct event){ .kind = found ? "switch_found" : "switch_lost",
					    .priority = found ? LOG_NOTICE : LOG_WARNING,
					    .at = { node->guid, 0 } },
			    "the switch %s %s", port_label(node->description, node->guid, 0).text,
			    found ? "has joined" : "is gone");
}

/* counterpart is the node's index now. */
static void report_losses(struct comparison *comparison, const struct node *node,
			  uint32_t counterpart)
{
	const struct topology *before = comparison->before;

	if (counterpart == NO_INDEX)
		report_node(comparison, node, false);
	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		if (!speaks_for_cable(before, port) ||
		    same_cable(before, port, comparison->after, counterpart) != NO_INDEX)
			continue;
		report_link(comparison, before, port, "link_down",
			    topology_peer_switch(before, port) == NO_INDEX ? LOG_INFO : LOG_WARNING,
			    "is down");
		link_damping_note_down(comparison->damping, before, port);
	}
}

static void report_rate(struct comparison *comparison, const struct port *was, uint32_t port)
{
	const struct port *is = &comparison->after->ports[port];
	char what[64];

	if (was->lanes == is->lanes && was->speed == is->speed)
		return;
	snprintf(what, sizeof(what), "runs at %ux%s; it was %ux%s", is->lanes,
		 link_speed_name(is->speed), was->lanes, link_speed_name(was->speed));
	report_link(comparison, comparison->after, port, "link_changed",
		    link_rate_mbps(is->lanes, is->speed) < link_rate_mbps(was->lanes, was->speed) ?
			    LOG_WARNING :
			    LOG_NOTICE,
		    what);
}

static void report_device(struct comparison *comparison, const struct device *device)
{
	const struct topology *after = comparison->after;
	const struct node *node = &after->nodes[device->captured_node];
	uint32_t counterpart = topology_find_node(comparison->before, node->guid);

	if (counterpart == NO_INDEX)
		report_node(comparison, node, true);
	else
		report_losses(comparison, &comparison->before->nodes[counterpart],
			      device->captured_node);
	DEVICE_FOR_EACH_PORT(end, device) {
		uint32_t port = node->first_port + end->number;

		if (!speaks_for_cable(after, port))
			continue;
		uint32_t was = same_cable(after, port, comparison->before, counterpart);

		if (was == NO_INDEX) {
			report_link(comparison, after, port, "link_up", LOG_INFO, "is up");
			link_damping_note_up(comparison->damping, after, port);
			continue;
		}
		if (end->retrained || (end->peer && end->peer->retrained)) {
			report_link(comparison, after, port, "link_reset", LOG_NOTICE,
				    "went down and came back");
			link_damping_note_down(comparison->damping, after, port);
		}
		report_rate(comparison, &comparison->before->ports[was], port);
	}
}

/* Both topologies have their nodes in the order of their GUIDs. */
static void report_lost_nodes(struct comparison *comparison)
{
	const struct topology *before = comparison->before, *after = comparison->after;
	uint32_t now = 0;

	if (before->nodes == after->nodes)
		return;
	for (const struct node *node = before->nodes; node < before->nodes + before->node_count;
	     node++) {
		while (now < after->node_count && after->nodes[now].guid < node->guid)
			now++;
		if (now == after->node_count || after->nodes[now].guid != node->guid)
			report_losses(comparison, node, NO_INDEX);
	}
}

bool changes_report(struct subnet *subnet, struct link_damping *damping,
		    const struct topology *before, const struct topology *after)
{
	struct comparison comparison = { subnet, damping, before, after, false };

	if (before) {
		report_lost_nodes(&comparison);
		SUBNET_FOR_EACH_LISTED(device, subnet)
			if (device->captured_node != NO_INDEX)
				report_device(&comparison, device);
	} else {
		events_emit(subnet->events,
			    (struct event){ .kind = "discovered", .priority = LOG_INFO },
			    "found %u switches and %u hosts", after->switch_count,
			    topology_host_count(after));
	}
	SUBNET_FOR_EACH_LISTED(device, subnet)
		DEVICE_FOR_EACH_PORT(port, device)
			port->retrained = false;
	return comparison.differs;
}
