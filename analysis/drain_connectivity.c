#include "analysis/drain_connectivity.h"

#include "base/alloc.h"

struct drain_connectivity {
	const struct topology *topology;
	uint32_t largest; /* the component with the most hosts */
	struct switch_component {
		uint32_t
			component; /* named by one of its switches; NO_INDEX for a drained switch */
		uint32_t hosts;	   /* of the component that this switch names, or else its own */
	} switches[];
};

static uint32_t own_hosts(const struct topology *topology, const struct node *node)
{
	uint32_t hosts = 0;

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++)
		hosts += topology->ports[port].peer != NO_INDEX &&
			 topology_is_host(topology, topology->ports[port].peer);
	return hosts;
}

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

static void explore(struct drain_connectivity *connectivity, const bool *gone, uint32_t first,
		    uint32_t *queue)
{
	const struct topology *topology = connectivity->topology;
	uint32_t count = 1;

	queue[0] = connectivity->switches[first].component = first;
	for (uint32_t i = 0; i < count; i++) {
		const struct node *node = topology_switch(topology, queue[i]);

		if (i)
			connectivity->switches[first].hosts +=
				connectivity->switches[queue[i]].hosts;
		for (uint32_t number = 1; number <= node->port_count; number++) {
			uint32_t next = topology_peer_switch(topology, node->first_port + number);

			if (next == NO_INDEX || gone[node->first_port + number] ||
			    gone[topology_switch(topology, next)->first_port] ||
			    connectivity->switches[next].component != NO_INDEX)
				continue;
			connectivity->switches[next].component = first;
			queue[count++] = next;
		}
	}
}

struct drain_connectivity *drain_connectivity_create(const struct topology *topology,
						     const struct event_place *drains, size_t count)
{
	struct drain_connectivity *connectivity = xmalloc(
		sizeof(*connectivity) + topology->switch_count * sizeof(connectivity->switches[0]));
	uint32_t *queue = xcalloc(topology->switch_count, sizeof(*queue));
	bool *gone = mark_drains(topology, drains, count);

	*connectivity = (struct drain_connectivity){ .topology = topology, .largest = NO_INDEX };
	for (uint32_t i = 0; i < topology->switch_count; i++)
		connectivity->switches[i] = (struct switch_component){
			NO_INDEX, own_hosts(topology, topology_switch(topology, i))
		};
	for (uint32_t i = 0; i < topology->switch_count; i++) {
		if (connectivity->switches[i].component != NO_INDEX ||
		    gone[topology_switch(topology, i)->first_port])
			continue;
		explore(connectivity, gone, i, queue);
		if (connectivity->largest == NO_INDEX ||
		    connectivity->switches[i].hosts >
			    connectivity->switches[connectivity->largest].hosts)
			connectivity->largest = i;
	}
	free(gone);
	free(queue);
	return connectivity;
}

static uint32_t component_behind(const struct drain_connectivity *connectivity, uint32_t port)
{
	uint32_t next = topology_peer_switch(connectivity->topology, port);

	return next == NO_INDEX ? NO_INDEX : connectivity->switches[next].component;
}

/* The hosts in the components that ports lead to, but for the largest. */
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
