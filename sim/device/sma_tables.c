/* The attributes that are blocks of a table. A block with a bad entry is refused whole. */
#include "sim/device/sma.h"

#include <string.h>

#include "base/alloc.h"
#include "sim/device/device.h"
#include "sim/device/hidden_routes.h"
#include "sim/device/vports.h"

enum {
	GUIDS_PER_BLOCK = 8,
	PKEYS_PER_BLOCK = 32,
	MLIDS_PER_BLOCK = 32,
	VLARB_PER_BLOCK = 32,
	SL2VL_ALL_OUTPUTS = 1 << 16,
	SL2VL_ALL_INPUTS = 1 << 17,
};

static bool has_block(struct sma_request *request, const struct lab_port *port, uint32_t block,
		      unsigned int per_block, unsigned int capacity)
{
	if ((uint64_t)block * per_block < capacity)
		return true;
	sma_refuse(request, port, RULE_MODIFIER, "block %u of a table with %u entries", block,
		   capacity);
	return false;
}

/* An adapter's tables are always those of the port that the SMP came through. */
static struct lab_port *find_table_port(struct sma_request *request, uint32_t number)
{
	return sma_find_port(request, node_is_switch(request->node) ? number : 0);
}

void sma_guid_info(struct sma_request *request)
{
	struct lab_port *port = port_owner(request->arrival);
	uint32_t block = request->header.modifier;

	if (!has_block(request, port, block, GUIDS_PER_BLOCK, port->info.guid_cap))
		return;
	for (unsigned int i = 0; i < GUIDS_PER_BLOCK; i++) {
		unsigned int index = block * GUIDS_PER_BLOCK + i;

		if (request->is_set && index && index < port->info.guid_cap)
			port_writable_guids(port)[index] = wire_get64(request->data + 8 * i);
		wire_put64(request->reply + 8 * i, port_guid(port, index));
	}
	if (request->is_set)
		device_announce(port, PORT_EVENT_OTHER);
}

static void blank_doubled_pkeys(uint16_t *pkeys, unsigned int capacity)
{
	for (unsigned int later = 1; later < capacity; later++)
		for (unsigned int earlier = 0; earlier < later; earlier++)
			if ((pkeys[earlier] ^ pkeys[later]) == PKEY_FULL_MEMBER)
				pkeys[later] = 0;
}

static void set_pkeys(struct sma_request *request, struct lab_port *port, unsigned int first)
{
	unsigned int capacity = port_pkey_slots(port);
	unsigned int count = MIN(capacity - first, PKEYS_PER_BLOCK);
	bool changed = false;

	for (unsigned int i = count; i < PKEYS_PER_BLOCK; i++) {
		if (wire_get16(request->data + 2 * i) & PKEY_PARTITION_BITS) {
			sma_refuse(request, port, RULE_TABLE_ENTRY, "a key at index %u of %u",
				   first + i, capacity);
			return;
		}
	}
	for (unsigned int i = 0; i < count; i++) {
		uint16_t pkey = wire_get16(request->data + 2 * i);

		if (pkey == port_pkey(port, first + i))
			continue;
		port_writable_pkeys(port)[first + i] = pkey;
		changed = true;
	}
	if (!changed)
		return;
	if (request->node->profile->blanks_doubled_pkeys && !node_is_switch(request->node))
		blank_doubled_pkeys(port->pkeys, capacity);
	device_announce(port, PORT_EVENT_PKEYS);
}

void sma_pkey_block(struct sma_request *request, struct lab_port *port, uint32_t block)
{
	if (request->is_set)
		set_pkeys(request, port, block * PKEYS_PER_BLOCK);
	for (unsigned int i = 0; i < PKEYS_PER_BLOCK; i++)
		wire_put16(request->reply + 2 * i, port_pkey(port, block * PKEYS_PER_BLOCK + i));
}

void sma_pkey_table(struct sma_request *request)
{
	struct lab_port *port = find_table_port(request, request->header.modifier >> 16);
	uint32_t block = request->header.modifier & 0xffff;

	if (port && has_block(request, port, block, PKEYS_PER_BLOCK, port_pkey_slots(port)))
		sma_pkey_block(request, port_standard_pkey_holder(port), block);
}

static bool has_vl(struct sma_request *request, const struct lab_port *port, unsigned int vl)
{
	if (vl < vl_count_from_code(port->info.vl_cap))
		return true;
	sma_refuse(request, port, RULE_TABLE_ENTRY, "VL %u on a port with %u", vl,
		   vl_count_from_code(port->info.vl_cap));
	return false;
}

static bool has_vl_tables(struct sma_request *request, const struct lab_port *port)
{
	if (port_is_base_port0(port))
		sma_refuse(request, port, RULE_MODIFIER, "a base port 0 has no such table");
	return !port_is_base_port0(port);
}

static void set_sl2vl(struct sma_request *request, struct lab_port *output, unsigned int input)
{
	struct lab_node *node = request->node;
	uint32_t modifier = node_is_switch(node) ? request->header.modifier : 0;
	struct lab_port *first = output, *last = output;
	uint64_t map = wire_get64(request->data);

	for (unsigned int sl = 0; sl < SL_COUNT; sl++)
		if (sl2vl_lookup(map, sl) != VL_DROP &&
		    !has_vl(request, output, sl2vl_lookup(map, sl)))
			return;
	if (modifier & SL2VL_ALL_OUTPUTS) {
		first = &node->ports[!node->spec->enhanced_port0];
		last = &node->ports[node->spec->port_count];
	}
	for (struct lab_port *port = first; port <= last; port++)
		for (unsigned int from = 0; from < port_input_count(port); from++)
			if (from == input || modifier & SL2VL_ALL_INPUTS)
				port_writable_sl2vl(port)[from] = map;
}

void sma_sl2vl_table(struct sma_request *request)
{
	const struct lab_port *owner = port_owner(request->arrival);
	uint32_t modifier = node_is_switch(request->node) ? request->header.modifier : 0;
	unsigned int input = modifier & SL2VL_ALL_INPUTS ? 0 : modifier >> 8 & 0xff;

	if (!(owner->info.capabilities & PORT_CAP_SL_MAPPING)) {
		sma_unsupported(request);
		return;
	}
	if (modifier & (SL2VL_ALL_INPUTS | SL2VL_ALL_OUTPUTS) &&
	    (!request->node->profile->optimized_sl2vl ||
	     request->node->quirks & QUIRK_SL2VL_BIT_1)) {
		sma_refuse(request, owner, RULE_MODIFIER, "no optimized programming");
		return;
	}

	struct lab_port *output =
		sma_find_port(request, modifier & SL2VL_ALL_OUTPUTS ? 1 : modifier & 0xff);

	if (!output || !sma_find_port(request, input) || !has_vl_tables(request, output))
		return;
	if (request->is_set && !(request->node->quirks & QUIRK_FIXED_SL2VL))
		set_sl2vl(request, output, input);
	wire_put64(request->reply, port_sl2vl(output, input));
}

static void set_vlarb(struct sma_request *request, struct lab_port *port, bool high,
		      unsigned int first, unsigned int count)
{
	struct lab_vlarb *vlarb = port_writable_vlarb(port);
	struct lab_vlarb_entry entries[VLARB_PER_BLOCK];

	for (unsigned int i = 0; i < count; i++) {
		entries[i] = (struct lab_vlarb_entry){ request->data[2 * i] & 15,
						       request->data[2 * i + 1] };
		if (entries[i].weight && !has_vl(request, port, entries[i].vl))
			return;
	}
	memcpy((high ? vlarb->high : vlarb->low) + first, entries, count * sizeof(*entries));
}

void sma_vlarb_table(struct sma_request *request)
{
	unsigned int part = request->header.modifier >> 16;
	bool high = part > 2;

	if (!request->node->profile->vlarb_entries) {
		sma_unsupported(request);
		return;
	}

	struct lab_port *port = find_table_port(request, request->header.modifier & 0xffff);

	if (!port || !has_vl_tables(request, port))
		return;

	unsigned int capacity = high ? port->info.vlarb_high_cap : port->info.vlarb_low_cap;
	unsigned int block = part - (high ? 3 : 1), first = block * VLARB_PER_BLOCK;

	if (!has_block(request, port, block, VLARB_PER_BLOCK, capacity))
		return;
	if (request->is_set)
		set_vlarb(request, port, high, first, MIN(capacity - first, VLARB_PER_BLOCK));

	struct lab_vlarb vlarb = port_vlarb(port);

	memcpy(request->reply, (high ? vlarb.high : vlarb.low) + first, SMP_DATA_BYTES);
}

static void set_lft(struct sma_request *request, unsigned int first)
{
	struct lab_node *node = request->node;

	for (unsigned int i = 0; i < LFT_BLOCK_LIDS; i++) {
		if (request->data[i] > node->spec->port_count && request->data[i] != NO_ROUTE) {
			sma_refuse(request, &node->ports[0], RULE_TABLE_ENTRY, "port %u for LID %u",
				   request->data[i], first + i);
			return;
		}
	}
	hidden_routes_note_lft_set(node);
	memcpy(switch_writable_lft(node, first), request->data, LFT_BLOCK_LIDS);
}

void sma_linear_table(struct sma_request *request)
{
	struct lab_node *node = request->node;
	uint32_t block = request->header.modifier;

	if (!has_block(request, &node->ports[0], block, LFT_BLOCK_LIDS, node->switch_info.lft_cap))
		return;
	if (node->quirks & QUIRK_STRICT_LFT_TOP &&
	    block > node->switch_info.lft_top / LFT_BLOCK_LIDS) {
		/* Trying is how a manager finds out, so this breaks no rule. */
		request->status = UMAD_STATUS_INVALID_ATTR_VALUE;
		return;
	}
	if (request->is_set && node->quirks & QUIRK_FIXED_LFT)
		request->status = UMAD_STATUS_INVALID_ATTR_VALUE;
	else if (request->is_set)
		set_lft(request, block * LFT_BLOCK_LIDS);
	for (unsigned int i = 0; i < LFT_BLOCK_LIDS; i++)
		request->reply[i] = switch_lft_entry(node, block * LFT_BLOCK_LIDS + i);
}

static void set_mft(struct sma_request *request, unsigned int first, unsigned int position)
{
	struct lab_node *node = request->node;
	unsigned int ports = node->spec->port_count + 1U - position * MFT_PORTS_PER_MASK;

	for (unsigned int i = 0; i < MLIDS_PER_BLOCK; i++) {
		if (ports < MFT_PORTS_PER_MASK && wire_get16(request->data + 2 * i) >> ports) {
			sma_refuse(request, &node->ports[0], RULE_TABLE_ENTRY,
				   "a port above %u for MLID %#x", node->spec->port_count,
				   first + i);
			return;
		}
	}
	for (unsigned int i = 0; i < MLIDS_PER_BLOCK; i++) {
		uint16_t mask = wire_get16(request->data + 2 * i);

		if (mask != switch_mft_mask(node, first + i, position))
			*switch_writable_mft(node, first + i, position) = mask;
	}
}

void sma_multicast_table(struct sma_request *request)
{
	struct lab_node *node = request->node;
	unsigned int position = request->header.modifier >> 28;
	uint32_t block = request->header.modifier & 0x0fffffff;
	unsigned int first = LID_MULTICAST_BASE + block * MLIDS_PER_BLOCK;

	if (!has_block(request, &node->ports[0], block, MLIDS_PER_BLOCK, node->switch_info.mft_cap))
		return;
	if (position >= switch_mft_positions(node)) {
		sma_refuse(request, &node->ports[0], RULE_MODIFIER, "position %u with %u ports",
			   position, node->spec->port_count);
		return;
	}
	if (request->is_set && node->quirks & QUIRK_FIXED_MFT)
		request->status = UMAD_STATUS_INVALID_ATTR_VALUE;
	else if (request->is_set)
		set_mft(request, first, position);
	for (unsigned int i = 0; i < MLIDS_PER_BLOCK; i++)
		wire_put16(request->reply + 2 * i, switch_mft_mask(node, first + i, position));
}
