#include "sm/plan/topology_change.h"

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
		change->new_host = change->new_host ||
				   (tables && is->lid && !tables_know_lid(tables, is->lid));
	}
}

/*
 * For each port: its index in the earlier topology, if its node is there and it has the same LID.
 * Otherwise an index that no port has. Allocated.
 */
static uint32_t *match_ports(const struct topology *before, const struct topology *after)
{
	uint32_t *matches = xreallocarray(NULL, after->port_count, sizeof(*matches));
	const struct node *old = before->nodes, *old_end = old + before->node_count;

	for (const struct node *node = after->nodes; node < after->nodes + after->node_count;
	     node++) {
		while (old < old_end && old->guid < node->guid)
			old++;

		bool is_same = old < old_end && old->guid == node->guid &&
			       old->type == node->type && old->port_count == node->port_count;

		for (uint32_t number = 0; number <= node->port_count; number++) {
			uint32_t port = node->first_port + number;
			bool matches_lid =
				is_same && ((number && node->type == NODE_SWITCH) ||
					    before->ports[old->first_port + number].lid ==
						    after->ports[port].lid);

			matches[port] = matches_lid ? old->first_port + number : before->port_count;
		}
	}
	return matches;
}

static bool looks_the_same(const struct port *was, const struct port *is, const uint32_t *matches)
{
	return was->peer == (is->peer == NO_INDEX ? NO_INDEX : matches[is->peer]) &&
	       was->avoid == is->avoid && was->lanes == is->lanes && was->speed == is->speed;
}

static struct topology_change compare(const struct topology *before, const struct topology *after,
				      const struct tables *tables)
{
	struct topology_change change = { .links = before->switch_count != after->switch_count };

	if (before == after)
		return change;

	uint32_t *matches = match_ports(before, after);

	for (uint32_t at = 0; at < after->switch_count; at++) {
		const struct node *node = topology_switch(after, at);
		uint32_t old = at < before->switch_count &&
					       topology_switch(before, at)->guid == node->guid ?
				       at :
				       topology_find_switch(before, node->guid);

		change.links |= old == NO_INDEX;
		for (unsigned int number = 1; old != NO_INDEX && number <= node->port_count;
		     number++) {
			uint32_t port = node->first_port + number;

			if (matches[port] < before->port_count &&
			    looks_the_same(&before->ports[matches[port]], &after->ports[port],
					   matches))
				continue;

			struct far_end was =
				far_end_of(before, topology_switch(before, old), number);
			struct far_end is = far_end_of(after, node, number);

			compare_ends(&was, &is, tables, &change);
		}
	}
	free(matches);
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
