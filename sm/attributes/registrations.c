/* The tables whose contents hosts ask the SA for: multicast forwarding, and alias GUIDs. */
#include "sm/attributes/intent.h"
#include "sm/multicast/mft.h"
#include "sm/sa/sa.h"

/* Any host can cause these Sets at any time, so the proof of their route has to be fresh. */
enum { ROUTE_PROOF_US = 1000000, POSITION_SHIFT = 28 };

static uint32_t mft_blocks(const struct intent *intent, const struct device_port *port)
{
	return port->number ? 0 :
			      mft_blocks_to_serve(sa_multicast_tables(intent->sa), port->device);
}

static uint32_t mft_modifier(struct block_ref block)
{
	unsigned int positions = mft_position_count(block.port->device->info.port_count);

	return block.number % positions << POSITION_SHIFT | block.number / positions;
}

static enum want want_trees(const struct intent *intent, struct block_ref block,
			    const uint8_t *held, struct mad_request *set)
{
	return mft_want(sa_multicast_tables(intent->sa), block, held, request_data(set));
}

/* Until the Set is answered, the switch may have the old ports or the new, so assume both. */
static void note_mft_set(struct block_ref block, const uint8_t *data)
{
	uint8_t *cached = block_contents(block, ATTRIBUTE_MFT);

	for (size_t i = 0; i < SMP_DATA_BYTES; i++)
		cached[i] |= data[i];
}

static void observe_mft(const struct intent *intent, const struct block_reply *reply)
{
	mft_note_reply(sa_multicast_tables(intent->sa), reply);
}

static void note_mft_invalid(struct device_port *port)
{
	port->device->sw.multicast_unknown = true;
}

const struct attribute_class mft_class = {
	.id = UMAD_SM_ATTR_MCAST_FT,
	.cached_bytes = SMP_DATA_BYTES,
	.empty_byte = 0xff,
	.invalidated_by = CAUSE_RESTART | CAUSE_POSSIBLE_RESTART,
	.route_proof_us = ROUTE_PROOF_US,
	.blocks = mft_blocks,
	.modifier = mft_modifier,
	.want = { [STAGE_MULTICAST] = want_trees },
	.note_set = note_mft_set,
	.observe = observe_mft,
	.note_invalid = note_mft_invalid,
};

static uint32_t guid_blocks(const struct intent *intent, const struct device_port *port)
{
	return port_is_external(port) || port->progress < LINK_PLANNED ?
		       0 :
		       sa_alias_block_count(intent->sa, port->guid, port->info.guid_cap);
}

static enum want want_aliases(const struct intent *intent, struct block_ref block,
			      const uint8_t *held, struct mad_request *set)
{
	return sa_alias_block(intent->sa, block.port->guid, block.number, request_data(set)) ?
		       WANT_CONTENTS :
		       WANT_NOTHING;
}

static void observe_aliases(const struct intent *intent, const struct block_reply *reply)
{
	observe_drift(reply, "GUID table");
}

const struct attribute_class guid_info_class = {
	.id = UMAD_SM_ATTR_GUID_INFO,
	.cached_bytes = SMP_DATA_BYTES,
	.invalidated_by = CAUSE_RESTART | CAUSE_POSSIBLE_RESTART,
	.route_proof_us = ROUTE_PROOF_US,
	.blocks = guid_blocks,
	.modifier = modifier_is_block_number,
	.want = { [STAGE_SETTINGS] = want_aliases },
	.observe = observe_aliases,
};
