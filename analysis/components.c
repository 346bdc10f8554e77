#include "analysis/components.h"

#include <string.h>

#include "base/alloc.h"

static void spread(const struct topology *topology, const struct component_rules *rules,
		   uint32_t first, uint32_t *components, uint32_t *pending)
{
	uint32_t count = 0;

	components[first] = pending[count++] = first;
	while (count) {
		const struct node *node = topology_switch(topology, pending[--count]);

		for (uint32_t port = node->first_port + 1;
		     port <= node->first_port + node->port_count; port++) {
			uint32_t next = topology_peer_switch(topology, port);

			if (next == NO_INDEX || components[next] != NO_INDEX ||
			    (rules && rules->joins && !rules->joins(rules->context, port)))
				continue;
			components[next] = first;
			pending[count++] = next;
		}
	}
}

uint32_t *components_find(const struct topology *topology, const struct component_rules *rules)
{
	uint32_t *components = xcalloc(topology->switch_count, sizeof(*components));
	uint32_t *pending = xcalloc(topology->switch_count, sizeof(*pending));

	memset(components, 0xff, topology->switch_count * sizeof(*components));
	for (uint32_t i = 0; i < topology->switch_count; i++) {
		uint32_t first = rules && rules->order ? rules->order[i] : i;

		if (components[first] == NO_INDEX)
			spread(topology, rules, first, components, pending);
	}
	free(pending);
	return components;
}

uint32_t *components_count_hosts(const struct topology *topology, const uint32_t *components)
{
	uint32_t *hosts = xcalloc(topology->switch_count, sizeof(*hosts));

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t port = topology->end_ports[i], leaf = topology_peer_switch(topology, port);

		if (leaf != NO_INDEX && topology_is_host(topology, port))
			hosts[components[leaf]]++;
	}
	return hosts;
}
