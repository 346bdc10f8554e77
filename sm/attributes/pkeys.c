/* P_KeyTable, of end ports and of the switch ports that face them. */
#include "base/alloc.h"
#include "sm/attributes/virtualization.h"

static uint32_t blocks(const struct intent *intent, const struct device_port *port)
{
	return port_managed_pkey_blocks(port);
}

static uint32_t modifier(struct block_ref block)
{
	return (port_is_external(block.port) ? (uint32_t)block.port->number << 16 : 0) |
	       block.number;
}

static unsigned int keys_in(struct block_ref block)
{
	unsigned int capacity = port_pkey_capacity(block.port),
		     first = block.number * PKEY_BLOCK_KEYS;

	return first < capacity ? MIN(capacity - first, PKEY_BLOCK_KEYS) : 0;
}

static enum want want_keys(const struct intent *intent, struct block_ref block, const uint8_t *held,
			   struct mad_request *set)
{
	struct device_port *port = block.port;
	unsigned int capacity = port_pkey_capacity(port), slot = 0;
	size_t first = (size_t)block.number * PKEY_BLOCK_KEYS;

	if (port->pkeys_in_place || port->progress < LINK_PLANNED || !port_pkeys_are_known(port))
		return WANT_NOTHING;
	const uint16_t *wanted = pkey_policy_table(intent->pkey_policy, port);

	while (slot < capacity && pkeys_are_alike(wanted[slot], port->pkeys[slot]))
		slot++;
	if (slot / PKEY_BLOCK_KEYS == block.number && slot < capacity) {
		for (size_t i = 0; i < keys_in(block); i++)
			wire_put16(request_data(set) + 2 * i, wanted[first + i]);
		return WANT_SET;
	}
	port->pkeys_in_place = slot == capacity;
	if (port->pkeys_in_place && vports_at(port->vports, 0))
		virtualization_note_port_pkeys(port->vports);
	port->pkeys_overflow = !pkey_policy_table_fits(intent->pkey_policy, port);
	return WANT_NOTHING;
}

static bool took_effect(const struct block_reply *reply)
{
	for (size_t i = 0; i < keys_in(reply->block); i++)
		if (!pkeys_are_alike(wire_get16(reply->data + 2 * i),
				     wire_get16(reply->request->mad + SMP_DATA_AT + 2 * i)))
			return false;
	return true;
}

static void observe(const struct intent *intent, const struct block_reply *reply)
{
	struct device_port *port = reply->block.port;
	size_t count = keys_in(reply->block);
	uint16_t keys[PKEY_BLOCK_KEYS];

	if (!reply->data || !count)
		return;
	for (size_t i = 0; i < count; i++)
		keys[i] = wire_get16(reply->data + 2 * i);

	bool differs =
		port_store_pkeys(port, (size_t)reply->block.number * PKEY_BLOCK_KEYS, keys, count);

	if (reply->was_audit && differs) {
		if (port->pkeys_in_place)
			port_report_drift(port, "P_Key table");
		port->pkeys_in_place = false;
		device_note_change(port->device);
	} else if (!port->pkeys_in_place && port->progress >= LINK_PLANNED) {
		/* A Set can change where the other keys belong, so the comparison starts again. */
		device_schedule(port->device, STAGE_SETTINGS, ATTRIBUTE_BIT(ATTRIBUTE_PKEYS));
	}
}

static void note_invalid(struct device_port *port)
{
	port->pkeys_in_place = false;
}

const struct attribute_class pkeys_class = {
	.id = UMAD_SM_ATTR_PKEY_TABLE,
	.invalidated_by = CAUSE_RESTART | CAUSE_POSSIBLE_RESTART | CAUSE_LINK_TRAINED,
	.blocks = blocks,
	.modifier = modifier,
	.is_observed = is_always_observed,
	.want = { [STAGE_SETTINGS] = want_keys },
	.took_effect = took_effect,
	.observe = observe,
	.note_invalid = note_invalid,
};
