#include "routing/verify/layout.h"

#include <string.h>

#include "base/alloc.h"

static void read_ports(struct layout *layout, uint32_t at)
{
	const struct topology *topology = layout->topology;
	struct layout_switch *own = &layout->switches[at];

	for (unsigned int number = 1; number <= own->port_count; number++) {
		uint32_t port = own->first_port + number, peer = topology->ports[port].peer;

		layout->next_switches[at * layout->width + number] =
			topology_peer_switch(topology, port);
		own->hosts += peer != NO_INDEX && topology_is_host(topology, peer) &&
			      topology->ports[peer].lid;
	}
}

static void fill_part(struct layout *layout, uint32_t first, uint32_t *stack)
{
	uint32_t depth = 1;

	stack[0] = first;
	layout->switches[first].part = layout->part_count;
	while (depth) {
		uint32_t at = stack[--depth];

		for (unsigned int number = 1; number < layout->width; number++) {
			uint32_t next = layout_next(layout, at, number);

			if (next == NO_INDEX || layout->switches[next].part != NO_INDEX)
				continue;
			layout->switches[next].part = layout->part_count;
			stack[depth++] = next;
		}
	}
	layout->part_count++;
}

static struct layout_lid read_lid(const struct topology *topology, unsigned int lid)
{
	uint32_t owner = lid ? topology->lid_ports[lid] : NO_INDEX;
	uint32_t last_hop = owner == NO_INDEX ? NO_INDEX : topology_delivery_port(topology, owner);

	if (last_hop == NO_INDEX)
		return (struct layout_lid){ .switch_index = NO_INDEX };
	return (struct layout_lid){ topology_node_of(topology, last_hop)->switch_index,
				    topology->ports[last_hop].number,
				    topology_is_host(topology, owner) };
}

struct layout layout_create(const struct topology *topology)
{
	uint32_t count = topology->switch_count, *stack = xcalloc(count, sizeof(*stack));
	struct layout layout = {
		.topology = topology,
		.switch_count = count,
		.width = 1,
		.switches = xcalloc(count, sizeof(*layout.switches)),
		.lids = xcalloc(topology->top_lid + 1U, sizeof(*layout.lids)),
	};

	for (uint32_t at = 0; at < count; at++) {
		const struct node *node = topology_switch(topology, at);

		layout.switches[at] =
			(struct layout_switch){ node->first_port, NO_INDEX, 0, node->port_count };
		layout.width = MAX(layout.width, node->port_count + 1U);
	}
	layout.next_switches = xreallocarray(NULL, (size_t)count * layout.width, sizeof(uint32_t));
	memset(layout.next_switches, 0xff, (size_t)count * layout.width * sizeof(uint32_t));
	for (uint32_t at = 0; at < count; at++)
		read_ports(&layout, at);
	for (uint32_t at = 0; at < count; at++)
		if (layout.switches[at].part == NO_INDEX)
			fill_part(&layout, at, stack);
	for (unsigned int lid = 0; lid <= topology->top_lid; lid++)
		layout.lids[lid] = read_lid(topology, lid);
	free(stack);
	return layout;
}

void layout_clear(struct layout *layout)
{
	free(layout->switches);
	free(layout->lids);
	free(layout->next_switches);
}
