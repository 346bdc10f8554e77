/* NodeDescription. Linux names its node late, and says so with a trap. */
#include "sm/attributes/intent.h"

static uint32_t blocks(const struct intent *intent, const struct device_port *port)
{
	return !port_is_external(port);
}

static void observe(const struct intent *intent, const struct block_reply *reply)
{
	struct device *device = reply->block.port->device;

	if (!reply->data || !memcmp(device->description, reply->data, NODE_DESCRIPTION_BYTES))
		return;
	memcpy(device->description, reply->data, NODE_DESCRIPTION_BYTES);
	device->needs_capture = true;
	device_note_change(device);
}

const struct attribute_class description_class = {
	.id = UMAD_SM_ATTR_NODE_DESC,
	.invalidated_by = CAUSE_RESTART | CAUSE_NODE_CHANGED,
	.blocks = blocks,
	.modifier = modifier_is_block_number,
	.is_observed = is_always_observed,
	.observe = observe,
};
