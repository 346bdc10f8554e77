#include "fabric/topology.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

const struct topology *topology_ref(const struct topology *topology)
{
	atomic_fetch_add(&UNCONST(struct topology, topology)->references, 1);
	return topology;
}

void topology_unref(const struct topology *shared)
{
	struct topology *topology = UNCONST(struct topology, shared);

	if (!topology || atomic_fetch_sub(&topology->references, 1) > 1)
		return;
	if (!topology->owner) {
		free(topology->nodes);
		free(topology->switches);
		free(topology->end_ports);
		free(topology->lid_ports);
	}
	topology_unref(topology->owner);
	free(topology->ports);
	free(topology);
}

/* With ports of its own, and the other arrays still those of from. */
static struct topology *copy_ports(const struct topology *from)
{
	struct topology *copy = xmalloc(sizeof(*copy));

	*copy = (struct topology){
		.nodes = from->nodes,
		.ports = xmemdup(from->ports, from->port_count * sizeof(struct port)),
		.switches = from->switches,
		.end_ports = from->end_ports,
		.node_count = from->node_count,
		.port_count = from->port_count,
		.switch_count = from->switch_count,
		.end_port_count = from->end_port_count,
		.origin = from->origin,
		.lid_ports = from->lid_ports,
		.top_lid = from->top_lid,
		.references = 1,
	};
	return copy;
}

struct topology *topology_copy(const struct topology *from)
{
	struct topology *copy = copy_ports(from);

	copy->nodes = xmemdup(from->nodes, from->node_count * sizeof(struct node));
	copy->switches = xmemdup(from->switches, from->switch_count * sizeof(uint32_t));
	copy->end_ports = xmemdup(from->end_ports, from->end_port_count * sizeof(uint32_t));
	copy->lid_ports = xmemdup(from->lid_ports, (from->top_lid + 1U) * sizeof(uint32_t));
	return copy;
}

struct topology *topology_copy_cables(const struct topology *from)
{
	struct topology *copy = copy_ports(from);

	copy->owner = topology_ref(from->owner ? from->owner : from);
	return copy;
}

static bool ports_alike(const struct port *a, const struct port *b)
{
	return a->guid == b->guid && a->node == b->node && a->peer == b->peer && a->lid == b->lid &&
	       a->lmc == b->lmc && a->lanes == b->lanes && a->speed == b->speed &&
	       a->mtu == b->mtu && a->vls == b->vls && a->avoid == b->avoid;
}

bool topology_routes_alike(const struct topology *a, const struct topology *b)
{
	if (a->node_count != b->node_count || a->port_count != b->port_count)
		return false;
	for (uint32_t node = 0; a->nodes != b->nodes && node < a->node_count; node++)
		if (a->nodes[node].guid != b->nodes[node].guid ||
		    a->nodes[node].type != b->nodes[node].type)
			return false;
	for (uint32_t port = 0; port < a->port_count; port++)
		if (!ports_alike(&a->ports[port], &b->ports[port]))
			return false;
	return true;
}

void topology_cut(struct topology *topology, uint32_t port)
{
	uint32_t peer = topology->ports[port].peer;

	if (peer != NO_INDEX)
		topology->ports[peer].peer = topology->ports[port].peer = NO_INDEX;
}

/* One past the port's last LID; not above its first if it has no usable one. */
static unsigned int lid_end(const struct port *port)
{
	unsigned int end = port->lid + (1U << (port->lmc & 7));

	return port->lid && end <= LID_UNICAST_TOP + 1 ? end : 0;
}

void topology_index_lids(struct topology *topology)
{
	unsigned int end = 1;

	for (uint32_t i = 0; i < topology->end_port_count; i++)
		end = MAX(end, lid_end(&topology->ports[topology->end_ports[i]]));
	topology->top_lid = (uint16_t)(end - 1);
	topology->lid_ports = xreallocarray(topology->lid_ports, end, sizeof(uint32_t));
	memset(topology->lid_ports, 0xff, end * sizeof(uint32_t));
	for (uint32_t i = topology->end_port_count; i--;) {
		const struct port *port = &topology->ports[topology->end_ports[i]];

		for (unsigned int lid = port->lid; lid < lid_end(port); lid++)
			topology->lid_ports[lid] = topology->end_ports[i];
	}
}

static int compare_node_guid(const void *guid, const void *node)
{
	return COMPARE(*(const uint64_t *)guid, ((const struct node *)node)->guid);
}

uint32_t topology_find_node(const struct topology *topology, uint64_t guid)
{
	const struct node *node = bsearch(&guid, topology->nodes, topology->node_count,
					  sizeof(*node), compare_node_guid);

	return node ? (uint32_t)(node - topology->nodes) : NO_INDEX;
}

struct port_key {
	uint64_t guid;
	const struct port *ports;
};

static int compare_port_guid(const void *wanted, const void *index)
{
	const struct port_key *key = wanted;

	return COMPARE(key->guid, key->ports[*(const uint32_t *)index].guid);
}

uint32_t topology_find_end_port(const struct topology *topology, uint64_t port_guid)
{
	struct port_key key = { port_guid, topology->ports };
	const uint32_t *found = bsearch(&key, topology->end_ports, topology->end_port_count,
					sizeof(*found), compare_port_guid);

	return found ? *found : NO_INDEX;
}

uint32_t topology_find_port(const struct topology *topology, uint64_t node_guid,
			    unsigned int number)
{
	uint32_t node = topology_find_node(topology, node_guid);

	if (node == NO_INDEX || number > topology->nodes[node].port_count)
		return NO_INDEX;
	return topology->nodes[node].first_port + number;
}

uint32_t topology_host_count(const struct topology *topology)
{
	uint32_t hosts = 0;

	for (uint32_t i = 0; i < topology->end_port_count; i++)
		hosts += topology_is_host(topology, topology->end_ports[i]);
	return hosts;
}

struct port_label port_label(const char *description, uint64_t node_guid, unsigned int number)
{
	struct port_label label;
	int length = snprintf(label.text, sizeof(label.text), "\"%.64s\" (0x%016" PRIx64 ")",
			      description, node_guid);

	if (number)
		snprintf(label.text + length, sizeof(label.text) - (size_t)length, " port %u",
			 number);
	return label;
}

struct port_label topology_label(const struct topology *topology, uint32_t port)
{
	const struct node *node = topology_node_of(topology, port);

	return port_label(node->description, node->guid, topology->ports[port].number);
}
