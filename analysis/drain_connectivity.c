#include "analysis/drain_connectivity.h"

#include "analysis/components.h"
#include "base/alloc.h"

struct drain_connectivity {
	const struct topology *topology;
	uint32_t largest; /* the component with the most hosts */
	struct switch_component {
		uint32_t
			component; /* named by one of its switches; NO_INDEX for a drained switch */
		uint32_t hosts;	   /* of the component that this switch names */
	} switches[];
};

/* A flag for each port, allocated: both ends of a drained cable, and port 0 of a drained switch. */
static bool *mark_drains(const struct topology *topology, const struct event_place *drains,
			 size_t count)
{
	bool *gone = xcalloc(topology->port_count, sizeof(*gone));

	for (size_t i = 0; i < count; i++) {
		uint32_t port = topology_find_port(topology, drains[i].node_guid, drains[i].port);

		if (port == NO_INDEX)
			continue;
		gone[port] = true;
		if (topology->ports[port].peer != NO_INDEX)
			gone[topology->ports[port].peer] = true;
	}
	return gone;
}

struct remainder {
	const struct topology *topology;
	const bool *gone;
};

static bool stays(const void *context, uint32_t port)
{
	const struct remainder *remainder = context;
	const struct topology *topology = remainder->topology;

	return !remainder->gone[port] &&
	       !remainder->gone[topology_node_of(topology, port)->first_port] &&
	       !remainder->gone[topology_node_of(topology, topology->ports[port].peer)->first_port];
}

struct drain_connectivity *drain_connectivity_create(const struct topology *topology,
						     const struct event_place *drains, size_t count)
{
	struct drain_connectivity *connectivity = xmalloc(
		sizeof(*connectivity) + topology->switch_count * sizeof(connectivity->switches[0]));
	bool *gone = mark_drains(topology, drains, count);
	struct remainder remainder = { topology, gone };
	uint32_t *components = components_find(
		topology, &(struct component_rules){ stays, .context = &remainder });
	uint32_t *hosts = components_count_hosts(topology, components);

	*connectivity = (struct drain_connectivity){ .topology = topology, .largest = NO_INDEX };
	for (uint32_t i = 0; i < topology->switch_count; i++) {
		bool is_drained = gone[topology_switch(topology, i)->first_port];

		connectivity->switches[i] =
			(struct switch_component){ is_drained ? NO_INDEX : components[i],
						   hosts[i] };
		if (!is_drained &&
		    (connectivity->largest == NO_INDEX || hosts[i] > hosts[connectivity->largest]))
			connectivity->largest = i;
	}
	free(hosts);
	free(components);
	free(gone);
	return connectivity;
}

static uint32_t component_behind(const struct drain_connectivity *connectivity, uint32_t port)
{
	uint32_t next = topology_peer_switch(connectivity->topology, port);

	return next == NO_INDEX ? NO_INDEX : connectivity->switches[next].component;
}

/* Counts the hosts in the components that ports lead to, leaving out the largest component. */
static uint32_t hosts_parted(const struct drain_connectivity *connectivity, const uint32_t *ports,
			     size_t count)
{
	uint32_t seen[NODE_MAX_PORTS], hosts = 0;
	size_t seen_count = 0;

	for (size_t i = 0; i < count; i++) {
		uint32_t component = component_behind(connectivity, ports[i]);
		size_t known = 0;

		while (known < seen_count && seen[known] != component)
			known++;
		if (component == NO_INDEX || known < seen_count)
			continue;
		seen[seen_count++] = component;
		if (component != connectivity->largest)
			hosts += connectivity->switches[component].hosts;
	}
	return hosts;
}

uint32_t drain_connectivity_hosts_behind(const struct drain_connectivity *connectivity,
					 uint32_t port)
{
	const struct topology *topology = connectivity->topology;
	uint32_t ports[NODE_MAX_PORTS];

	if (port == NO_INDEX)
		return 0;

	const struct node *node = topology_node_of(topology, port);
	uint32_t peer = topology->ports[port].peer;

	if (topology->ports[port].number) {
		if (topology_peer_switch(topology, port) == NO_INDEX || node->type != NODE_SWITCH ||
		    component_behind(connectivity, port) == component_behind(connectivity, peer))
			return 0;
		return hosts_parted(connectivity, (uint32_t[]){ port, peer }, 2);
	}
	for (uint32_t i = 0; i < node->port_count; i++)
		ports[i] = port + 1 + i;
	return hosts_parted(connectivity, ports, node->port_count);
}
