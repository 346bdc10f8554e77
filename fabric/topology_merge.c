#include "fabric/topology_merge.h"

#include "base/alloc.h"

/* One of the two topologies, and where its ports end up. */
struct source {
	const struct topology *topology;
	uint32_t *new_ports; /* by its port index; NO_INDEX for those of dropped nodes */
	uint32_t next;	     /* the node, and later the end port, whose turn it is */
};

static void take_node(struct topology *merged, struct source *source, bool is_dropped)
{
	const struct node *from = &source->topology->nodes[source->next++];

	for (uint32_t number = 0; number <= from->port_count; number++)
		source->new_ports[from->first_port + number] =
			is_dropped ? NO_INDEX : merged->port_count + number;
	if (is_dropped)
		return;

	struct node *node = &merged->nodes[merged->node_count];

	*node = *from;
	node->first_port = merged->port_count;
	for (uint32_t number = 0; number <= from->port_count; number++) {
		struct port *port = &merged->ports[merged->port_count++];

		*port = source->topology->ports[from->first_port + number];
		port->node = merged->node_count;
	}
	if (node->type == NODE_SWITCH) {
		node->switch_index = merged->switch_count++;
		merged->switches[node->switch_index] = merged->node_count;
	}
	merged->node_count++;
}

static void merge_nodes(struct topology *merged, struct source *old, const bool *dropped,
			struct source *new)
{
	const struct topology *from = old->topology, *added = new->topology;

	while (old->next < from->node_count || new->next < added->node_count) {
		bool takes_old = new->next == added->node_count ||
				 (old->next < from->node_count &&
				  from->nodes[old->next].guid < added->nodes[new->next].guid);

		take_node(merged, takes_old ? old : new, takes_old && dropped[old->next]);
	}
}

static void renumber_peers(struct topology *merged, const struct source *source)
{
	for (uint32_t index = 0; index < source->topology->port_count; index++) {
		if (source->new_ports[index] == NO_INDEX)
			continue;

		struct port *port = &merged->ports[source->new_ports[index]];

		if (port->peer != NO_INDEX)
			port->peer = source->new_ports[port->peer];
	}
}

/* The merged index of the next end port that was not dropped, or NO_INDEX. */
static uint32_t next_end_port(struct source *source)
{
	uint32_t index = NO_INDEX;

	while (index == NO_INDEX && source->next < source->topology->end_port_count)
		index = source->new_ports[source->topology->end_ports[source->next++]];
	return index;
}

static bool sorts_first(const struct topology *merged, uint32_t port, uint32_t other)
{
	if (port == NO_INDEX || other == NO_INDEX ||
	    merged->ports[port].guid == merged->ports[other].guid)
		return port < other;
	return merged->ports[port].guid < merged->ports[other].guid;
}

static void merge_end_ports(struct topology *merged, struct source *old, struct source *new)
{
	old->next = new->next = 0;
	for (uint32_t kept = next_end_port(old), added = next_end_port(new);
	     kept != NO_INDEX || added != NO_INDEX;) {
		bool takes_kept = sorts_first(merged, kept, added);

		merged->end_ports[merged->end_port_count++] = takes_kept ? kept : added;
		if (takes_kept)
			kept = next_end_port(old);
		else
			added = next_end_port(new);
	}
}

struct topology *topology_merge(const struct topology *from, const bool *dropped,
				const struct topology *added)
{
	struct source old = { from, xcalloc(from->port_count, sizeof(uint32_t)), 0 };
	struct source new = { added, xcalloc(added->port_count, sizeof(uint32_t)), 0 };
	struct topology *merged = xmalloc(sizeof(*merged));

	*merged = (struct topology){
		.nodes = xreallocarray(NULL, from->node_count + added->node_count,
				       sizeof(struct node)),
		.ports = xreallocarray(NULL, from->port_count + added->port_count,
				       sizeof(struct port)),
		.switches = xcalloc(from->switch_count + added->switch_count, sizeof(uint32_t)),
		.end_ports =
			xcalloc(from->end_port_count + added->end_port_count, sizeof(uint32_t)),
		.origin = NO_INDEX,
		.references = 1,
	};
	merge_nodes(merged, &old, dropped, &new);
	renumber_peers(merged, &old);
	renumber_peers(merged, &new);
	merge_end_ports(merged, &old, &new);
	topology_index_lids(merged);
	free(old.new_ports);
	free(new.new_ports);
	return merged;
}
