#include "sim/device/hidden_routes.h"

#include "base/alloc.h"
#include "sim/device/device.h"

/* How many links a packet that leaves by this port crosses, by the LFTs; UINT_MAX if it is lost. */
static unsigned int hops_through(const struct lab_node *node, unsigned int number, unsigned int lid)
{
	for (unsigned int hops = 1; hops <= ROUTE_MAX_HOPS; hops++) {
		if (!number || number > node->spec->port_count ||
		    !port_is_linked(&node->ports[number]))
			break;

		const struct lab_port *entry = node->ports[number].cable;

		if (port_has_lid(port_owner(entry), lid))
			return hops;
		if (!node_is_switch(entry->node))
			break;
		node = entry->node;
		number = switch_lft_entry(node, lid);
	}
	return UINT_MAX;
}

static uint8_t pick_from_group(const struct lab_node *node, unsigned int lid)
{
	unsigned int usual = node->lft[lid], count = node->spec->port_count;
	unsigned int hops = hops_through(node, usual, lid);

	for (unsigned int step = 1; hops != UINT_MAX && step < count; step++) {
		unsigned int other = (usual - 1 + step) % count + 1;

		if (hops_through(node, other, lid) <= hops)
			return (uint8_t)other;
	}
	return (uint8_t)usual;
}

void hidden_routes_follow_quirks(struct lab_node *node)
{
	if (!node_is_switch(node) || !(node->quirks & QUIRKS_OF_FORWARDING)) {
		free(node->hidden_lft);
		node->hidden_lft = NULL;
		node->hidden_lft_length = 0;
	} else if (!node->hidden_lft) {
		node->hidden_lft_length = node->lft_length;
		node->hidden_lft = xmalloc(MAX(node->lft_length, 1));
		for (unsigned int lid = 0; lid < node->lft_length; lid++)
			node->hidden_lft[lid] = pick_from_group(node, lid);
	}
}

void hidden_routes_note_lft_set(struct lab_node *node)
{
	if (!(node->quirks & QUIRK_ADAPTIVE_ROUTING))
		return;
	node->quirks &= ~(unsigned int)QUIRK_ADAPTIVE_ROUTING;
	for (unsigned int lid = 0; lid < node->hidden_lft_length; lid++)
		*switch_writable_lft(node, lid) = node->hidden_lft[lid];
	hidden_routes_follow_quirks(node);
}
