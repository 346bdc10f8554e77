#include "sm/plan/topology_change.h"

#include <string.h>

#include "base/alloc.h"

/* What a switch port leads to. All zero without a cable. */
struct far_end {
	uint64_t guid;
	uint16_t lid;
	uint8_t number, lanes, speed;
	bool is_switch, is_avoided;
};

static struct far_end far_end_of(const struct topology *topology, const struct node *node,
				 unsigned int number)
{
	const struct port *port =
		&topology->ports[node->first_port + MIN(number, node->port_count)];

	if (number > node->port_count || port->peer == NO_INDEX)
		return (struct far_end){ 0 };

	const struct port *peer = &topology->ports[port->peer];
	const struct node *far = &topology->nodes[peer->node];

	return (struct far_end){ far->guid,   peer->lid,   peer->number,
				 port->lanes, port->speed, far->type == NODE_SWITCH,
				 port->avoid };
}

static bool is_usable_link(const struct far_end *end)
{
	return end->is_switch && !end->is_avoided;
}

/* A LID that has been away keeps its entries on all switches but its own and those that are new. */
static bool has_routes(const struct tables *tables, unsigned int lid)
{
	for (uint32_t at = 0; at < tables->topology->switch_count; at++)
		if (tables_port(tables, at, lid) != NO_ROUTE)
			return true;
	return false;
}

static void compare_ends(const struct far_end *was, const struct far_end *is,
			 const struct tables *tables, struct topology_change *change)
{
	bool is_same = was->guid == is->guid && was->number == is->number;

	if (is_usable_link(was) || is_usable_link(is))
		change->links |= !is_same || was->is_avoided != is->is_avoided ||
				 was->lanes != is->lanes || was->speed != is->speed;
	change->gained |= !is_same && is_usable_link(is);
	change->released |= is_same && was->is_avoided && is_usable_link(is);
	if ((was->lid || is->lid) && (!is_same || was->lid != is->lid)) {
		change->end_ports++;
		change->new_host =
			change->new_host || (tables && is->lid && !has_routes(tables, is->lid));
	}
}

/* Then a port index means the same node, port and LID in both. */
static bool have_same_nodes(const struct topology *one, const struct topology *other)
{
	if (one->node_count != other->node_count || one->top_lid != other->top_lid)
		return false;
	for (uint32_t node = 0; node < one->node_count; node++)
		if (one->nodes[node].guid != other->nodes[node].guid ||
		    one->nodes[node].first_port != other->nodes[node].first_port)
			return false;
	return !memcmp(one->lid_ports, other->lid_ports, (one->top_lid + 1U) * sizeof(uint32_t));
}

static bool looks_the_same(const struct port *one, const struct port *other)
{
	return one->peer == other->peer && one->avoid == other->avoid &&
	       one->lanes == other->lanes && one->speed == other->speed;
}

static struct topology_change compare(const struct topology *before, const struct topology *after,
				      const struct tables *tables)
{
	struct topology_change change = { .links = before->switch_count != after->switch_count };
	bool has_same_nodes = have_same_nodes(before, after);

	for (uint32_t at = 0; at < after->switch_count && before != after; at++) {
		const struct node *node = topology_switch(after, at);
		uint32_t old = topology_find_switch(before, node->guid);

		change.links |= old == NO_INDEX;
		for (unsigned int number = 1; old != NO_INDEX && number <= node->port_count;
		     number++) {
			uint32_t port = node->first_port + number;

			if (has_same_nodes && port < before->port_count &&
			    looks_the_same(&before->ports[port], &after->ports[port]))
				continue;

			struct far_end was =
				far_end_of(before, topology_switch(before, old), number);
			struct far_end is = far_end_of(after, node, number);

			compare_ends(&was, &is, tables, &change);
		}
	}
	return change;
}

struct topology_change topology_change_find(const struct topology *before,
					    const struct topology *after)
{
	return compare(before, after, NULL);
}

struct topology_change topology_change_since(const struct tables *tables,
					     const struct topology *after)
{
	return compare(tables->topology, after, tables);
}
