#include "analysis/reachable_topology.h"

#include "analysis/components.h"
#include "base/alloc.h"

struct view_point {
	const struct topology *topology;
	uint32_t *components;
	uint32_t local_port;
	uint32_t component; /* NO_INDEX if the local port has no switch */
};

static uint32_t largest_component(const struct view_point *from)
{
	uint32_t *hosts = components_count_hosts(from->topology, from->components),
		 largest = NO_INDEX;

	for (uint32_t at = 0; at < from->topology->switch_count; at++)
		if (largest == NO_INDEX || hosts[at] > hosts[largest])
			largest = at;
	free(hosts);
	return largest;
}

static uint32_t component_at(const struct view_point *from, uint32_t port)
{
	uint32_t at =
		port == NO_INDEX ? NO_INDEX : topology_node_of(from->topology, port)->switch_index;

	return at == NO_INDEX ? NO_INDEX : from->components[at];
}

/* Directed routes leave by the local port and pass through switches, but not through adapters. */
static bool leads_on(const struct view_point *from, uint32_t port)
{
	return port == from->local_port ||
	       (from->component != NO_INDEX && component_at(from, port) == from->component);
}

static bool is_seen(const struct view_point *from, uint32_t port)
{
	uint32_t peer = from->topology->ports[port].peer;

	return leads_on(from, port) || (peer != NO_INDEX && leads_on(from, peer));
}

static int add_port(struct topology_builder *builder, const struct topology *topology,
		    uint32_t index)
{
	const struct node *node = topology_node_of(topology, index);
	int handle = topology_builder_find(builder, node->guid);

	if (handle < 0)
		handle = topology_builder_add(builder, node);
	struct port *port = topology_builder_port(builder, handle, topology->ports[index].number);
	struct port copy = topology->ports[index];

	copy.node = port->node;
	copy.peer = port->peer;
	*port = copy;
	return handle;
}

struct topology *reachable_topology_create(const struct topology *damaged, uint32_t local_port)
{
	struct topology_builder *builder = topology_builder_create();
	struct view_point from = { damaged, components_find(damaged, NULL), local_port, NO_INDEX };

	if (local_port == NO_INDEX) {
		from.component = largest_component(&from);
	} else {
		from.component = component_at(&from, topology_delivery_port(damaged, local_port));
		add_port(builder, damaged, local_port);
	}
	for (uint32_t index = 0; index < damaged->port_count; index++) {
		const struct port *port = &damaged->ports[index];

		if (!is_seen(&from, index))
			continue;
		int handle = add_port(builder, damaged, index);

		if (port->peer != NO_INDEX)
			topology_builder_link(builder, handle, port->number,
					      add_port(builder, damaged, port->peer),
					      damaged->ports[port->peer].number);
	}
	free(from.components);
	return topology_builder_finish(builder);
}
