#include "sm/attributes/vendor_forwarding.h"

#include <errno.h>

#include "sm/attributes/general_info.h"

static struct forwarding_mode *mode_of(const struct device_port *port)
{
	return &port->device->sw.forwarding;
}

/* The data of a reply; zeros if the switch lacks the attribute; NULL if there is no telling yet. */
static const uint8_t *answer_of(const struct block_reply *reply, enum attribute attribute)
{
	static const uint8_t nothing[SMP_DATA_BYTES];

	if (reply->result != -EREMOTEIO || reply->status & UMAD_STATUS_BUSY)
		return reply->data;
	*block_status(reply->block, attribute) = (struct block_status){ BLOCK_KNOWN, 0 };
	return nothing;
}

static uint32_t general_info_blocks(const struct intent *intent, const struct device_port *port)
{
	return !port->number && general_info_may_be_offered(port->device);
}

static void observe_general_info(const struct intent *intent, const struct block_reply *reply)
{
	struct device_port *port = reply->block.port;
	const uint8_t *data = answer_of(reply, ATTRIBUTE_GENERAL_INFO);

	general_info_note_reply(reply, ATTRIBUTE_GENERAL_INFO);
	if (!data)
		return;
	mode_of(port)->offers = general_info_decode(data);
	device_schedule(port->device, STAGE_OBSERVE, FORWARDING_MODE_ATTRIBUTES);
}

const struct attribute_class general_info_class = {
	.id = VENDOR_ATTR_GENERAL_INFO,
	.invalidated_by = CAUSE_RESTART,
	.blocks = general_info_blocks,
	.modifier = general_info_modifier,
	.is_observed = is_always_observed,
	.is_read_once = general_info_is_read_once,
	.observe = observe_general_info,
};

static void take_adaptive_event(struct device *device, enum adaptive_event event)
{
	struct forwarding_mode *mode = &device->sw.forwarding;
	enum adaptive_routing was = mode->adaptive;

	mode->adaptive = adaptive_routing_next(was, event);
	if (mode->adaptive == was)
		return;
	if (mode->adaptive == ADAPTIVE_CHECKING) {
		block_invalidate(&device->ports[0], ATTRIBUTE_AR_INFO, 0);
		return;
	}
	if (mode->adaptive == ADAPTIVE_REWRITING) {
		mode->blocks_written = 0;
		mode->top_written = false;
		device->sw.routes = ROUTES_UNSETTLED;
	} else if (mode->adaptive == ADAPTIVE_OFF) {
		events_emit(device->subnet->events,
			    (struct event){ .kind = "adaptive_routing_ended",
					    .priority = LOG_NOTICE,
					    .at = port_place(&device->ports[0]) },
			    "%s used adaptive routing; its whole table has been written, and it "
			    "now reports that it does not",
			    device_port_label(&device->ports[0]).text);
	}
	device_note_change(device);
}

/* A session writes the blocks in their order, so a count says which are done. */
void vendor_forwarding_note_block(struct device *device, uint32_t number, uint32_t count)
{
	struct forwarding_mode *mode = &device->sw.forwarding;

	if (mode->adaptive != ADAPTIVE_REWRITING)
		return;
	if (number == mode->blocks_written)
		mode->blocks_written++;
	if (mode->blocks_written >= count)
		take_adaptive_event(device, ADAPTIVE_TABLE_WRITTEN);
}

static uint32_t ar_info_blocks(const struct intent *intent, const struct device_port *port)
{
	return !port->number && mode_of(port)->offers.ar_info;
}

static void observe_ar_info(const struct intent *intent, const struct block_reply *reply)
{
	const uint8_t *data = answer_of(reply, ATTRIBUTE_AR_INFO);

	if (data)
		take_adaptive_event(reply->block.port->device, ar_info_uses_groups(data) ?
								       ADAPTIVE_SEEN_ON :
								       ADAPTIVE_SEEN_OFF);
}

const struct attribute_class ar_info_class = {
	.id = VENDOR_ATTR_AR_INFO,
	.invalidated_by = CAUSE_RESTART | CAUSE_POSSIBLE_RESTART,
	.blocks = ar_info_blocks,
	.modifier = modifier_is_block_number,
	.is_observed = is_always_observed,
	.observe = observe_ar_info,
};

static void take_flag(struct device *device, bool *flag, bool is_set)
{
	if (*flag == is_set)
		return;
	*flag = is_set;
	device_note_change(device);
}

static uint32_t private_lft_blocks(const struct intent *intent, const struct device_port *port)
{
	return !port->number && mode_of(port)->offers.private_lft_info;
}

static void observe_private_lfts(const struct intent *intent, const struct block_reply *reply)
{
	struct device_port *port = reply->block.port;
	const uint8_t *data = answer_of(reply, ATTRIBUTE_PRIVATE_LFT_INFO);

	if (data)
		take_flag(port->device, &mode_of(port)->has_private_lfts,
			  private_lft_info_is_active(data));
}

const struct attribute_class private_lft_info_class = {
	.id = VENDOR_ATTR_PRIVATE_LFT_INFO,
	.invalidated_by = CAUSE_RESTART | CAUSE_POSSIBLE_RESTART,
	.blocks = private_lft_blocks,
	.modifier = modifier_is_block_number,
	.is_observed = is_always_observed,
	.observe = observe_private_lfts,
};

static uint32_t extended_node_blocks(const struct intent *intent, const struct device_port *port)
{
	return !port->number && mode_of(port)->offers.extended_node_info;
}

static void observe_planes(const struct intent *intent, const struct block_reply *reply)
{
	struct device_port *port = reply->block.port;
	const uint8_t *data = answer_of(reply, ATTRIBUTE_EXTENDED_NODE_INFO);

	if (data)
		take_flag(port->device, &mode_of(port)->has_planes,
			  extended_node_info_has_planes(data));
}

const struct attribute_class extended_node_info_class = {
	.id = VENDOR_ATTR_EXTENDED_NODE_INFO,
	.invalidated_by = CAUSE_RESTART,
	.blocks = extended_node_blocks,
	.modifier = modifier_is_block_number,
	.is_observed = is_always_observed,
	.observe = observe_planes,
};
