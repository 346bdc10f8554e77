/* FDR10 reads as QDR in PortInfo. Only a vendor attribute of Mellanox silicon tells or sets it. */
#include <errno.h>

#include "sm/attributes/intent.h"

enum { VENDOR_MELLANOX = 0x2c9, VENDOR_BULL = 0x119f };
enum { SUPPORTED_AT = 7, ENABLED_AT = 11, ACTIVE_AT = 15, FDR10_BIT = 1 };
enum { OPTION_IGNORE, OPTION_ENABLE, OPTION_DISABLE };

/* Older silicon of the same vendors has no extended speeds, and may not know the attribute. */
static uint32_t blocks(const struct intent *intent, const struct device_port *port)
{
	uint32_t vendor = port->device->info.vendor_id;

	return intent->config->options.fdr10 != OPTION_IGNORE && port->peer &&
	       (vendor == VENDOR_MELLANOX || vendor == VENDOR_BULL) &&
	       port_can(port, PORT_CAP_EXTENDED_SPEEDS) && port_speed(port) <= SPEED_FDR10 &&
	       port_speed(port) >= SPEED_QDR;
}

static uint32_t modifier(struct block_ref block)
{
	return block.port->number;
}

static enum want want_enabled(const struct intent *intent, struct block_ref block,
			      const uint8_t *held, struct mad_request *set)
{
	bool wanted = intent->config->options.fdr10 == OPTION_ENABLE;

	if (block.port->progress < LINK_PLANNED)
		return WANT_NOTHING;
	if (!held)
		return WANT_READ;
	if (!block.port->fdr10.supported || block.port->fdr10.enabled == wanted)
		return WANT_NOTHING;
	/* The first word's lowest bit says that the Enabled field is to be taken. */
	request_data(set)[3] = 1;
	request_data(set)[ENABLED_AT] = wanted ? FDR10_BIT : 0;
	return WANT_SET;
}

static void observe(const struct intent *intent, const struct block_reply *reply)
{
	struct device_port *port = reply->block.port;
	const uint8_t *data = reply->data;
	bool was_active = port->fdr10.active;

	if (reply->result == -EREMOTEIO)
		*block_status(reply->block, ATTRIBUTE_FDR10) =
			(struct block_status){ BLOCK_KNOWN, 0 };
	else if (!data || reply->was_audit)
		return;
	/* One attempt at a change is enough. */
	port->fdr10.supported = data && data[SUPPORTED_AT] & FDR10_BIT && !reply->is_set;
	port->fdr10.enabled = data && data[ENABLED_AT] & FDR10_BIT;
	if (!reply->is_set)
		port->fdr10.active = data && data[ACTIVE_AT] & FDR10_BIT;
	if (port->fdr10.active != was_active)
		device_note_change(port->device);
}

const struct attribute_class fdr10_class = {
	.id = UMAD_SM_ATTR_MLNX_EXT_PORT_INFO,
	.invalidated_by = CAUSE_RESTART | CAUSE_LINK_TRAINED,
	.blocks = blocks,
	.modifier = modifier,
	.is_observed = is_always_observed,
	.want = { [STAGE_SETTINGS] = want_enabled },
	.observe = observe,
};
