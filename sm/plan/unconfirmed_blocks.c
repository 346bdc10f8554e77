#include "sm/plan/unconfirmed_blocks.h"

#include "base/alloc.h"
#include "sm/attributes/lft.h"

struct unconfirmed_blocks {
	uint32_t row_length;
	bool blocks[]; /* a row for each switch */
};

static uint32_t switch_behind(const struct topology *topology, uint32_t at, uint8_t number)
{
	const struct node *node = topology_switch(topology, at);

	return number <= node->port_count ?
		       topology_peer_switch(topology, node->first_port + number) :
		       NO_INDEX;
}

/*
 * An entry that led to no switch is part of no loop, so it is safe to take the Set as applied
 * there. Returns whether that leaves no entry in doubt, as is usual for a repair.
 */
static bool assume_set_applied(const struct device *device, struct tables *held, uint32_t at,
			       struct transition_step *in_doubt)
{
	unsigned int first = device->sw.sent_block * LFT_BLOCK_LIDS;
	unsigned int top = MIN(held->topology->top_lid, device->sw.info.lft_top);
	uint8_t *row = tables_row(held, at);
	size_t before = in_doubt->count;

	in_doubt->writes =
		xreallocarray(in_doubt->writes, before + LFT_BLOCK_LIDS, sizeof(*in_doubt->writes));
	for (unsigned int lid = MAX(first, 1); lid < first + LFT_BLOCK_LIDS && lid <= top; lid++) {
		uint8_t sent = device->sw.sent_entries[lid - first];

		if (switch_behind(held->topology, at, row[lid]) == NO_INDEX)
			row[lid] = sent;
		if (row[lid] != sent)
			in_doubt->writes[in_doubt->count++] =
				(struct transition_write){ at, (uint16_t)lid, sent };
	}
	return in_doubt->count == before;
}

struct unconfirmed_blocks *unconfirmed_blocks_capture(const struct subnet *subnet,
						      struct tables *held, const bool *frozen,
						      struct transition_step *in_doubt)
{
	const struct topology *topology = held->topology;
	uint32_t row_length = held->stride / LFT_BLOCK_LIDS;
	struct unconfirmed_blocks *unconfirmed = NULL;

	SUBNET_FOR_EACH_LISTED(device, subnet) {
		uint32_t at = device->captured_node == NO_INDEX ?
				      NO_INDEX :
				      topology->nodes[device->captured_node].switch_index;

		if (at == NO_INDEX || !frozen[at] || !device_is_live(device))
			continue;
		for (uint32_t block = MIN(row_length, lft_blocks_in_use(device)); block--;) {
			if (block_is_known(&device->ports[0], ATTRIBUTE_LFT, block) ||
			    (block == device->sw.sent_block &&
			     assume_set_applied(device, held, at, in_doubt)))
				continue;
			if (!unconfirmed)
				unconfirmed = xcalloc(1, sizeof(*unconfirmed) +
								 (size_t)topology->switch_count *
									 row_length);
			unconfirmed->row_length = row_length;
			unconfirmed->blocks[(size_t)at * row_length + block] = true;
		}
	}
	return unconfirmed;
}

static bool delivers(const struct topology *topology, uint32_t at, unsigned int lid)
{
	uint32_t port = topology_find_lid(topology, lid);
	uint32_t delivery = port == NO_INDEX ? NO_INDEX : topology_delivery_port(topology, port);

	return delivery != NO_INDEX && topology_node_of(topology, delivery)->switch_index == at;
}

/*
 * Whether the route from a switch reaches an unconfirmed block through frozen switches alone, where
 * no entry can be changed.
 */
static bool leads_in(const struct unconfirmed_blocks *unconfirmed, const bool *frozen,
		     const struct tables *held, uint32_t at, unsigned int lid)
{
	for (unsigned int hop = 0; hop < ROUTE_MAX_HOPS && at != NO_INDEX && frozen[at]; hop++) {
		if (unconfirmed
			    ->blocks[(size_t)at * unconfirmed->row_length + lid / LFT_BLOCK_LIDS])
			return !delivers(held->topology, at, lid);
		at = switch_behind(held->topology, at, tables_port(held, at, lid));
	}
	return false;
}

void unconfirmed_blocks_keep_out(const struct unconfirmed_blocks *unconfirmed, const bool *frozen,
				 struct tables *held, struct tables *target)
{
	const struct topology *topology = held->topology;

	for (uint32_t at = 0; at < topology->switch_count; at++) {
		uint8_t *now = tables_row(held, at), *then = tables_row(target, at);

		for (unsigned int lid = 0; !frozen[at] && lid < held->stride; lid++) {
			if (now[lid] == then[lid])
				continue;
			if (leads_in(unconfirmed, frozen, held,
				     switch_behind(topology, at, then[lid]), lid))
				then[lid] = NO_ROUTE;
			if (leads_in(unconfirmed, frozen, held,
				     switch_behind(topology, at, now[lid]), lid))
				now[lid] = NO_ROUTE;
		}
	}
}
