/* SwitchInfo: the PortStateChange bit that reports changes of links, and the tables' tops. */
#include <errno.h>

#include "base/alloc.h"
#include "sm/attributes/lft.h"
#include "sm/attributes/restart.h"
#include "sm/attributes/vport_routes.h"

static enum want write_info(struct switch_info info, bool clears_change, struct mad_request *set)
{
	/* Writing 1 clears the bit, so echoing it would erase an event. */
	info.port_state_change = clears_change;
	/* Some switches start with a top that they would refuse. */
	if (info.lft_top > LID_UNICAST_TOP || info.lft_top >= info.lft_cap)
		info.lft_top = 0;
	switch_info_encode(&info, request_data(set));
	return WANT_SET;
}

/* This comes before the ports are read: clearing the bit after that could erase a change. */
static enum want want_change_cleared(const struct intent *intent, struct block_ref block,
				     const uint8_t *held, struct mad_request *set)
{
	const struct device *device = block.port->device;

	if (!held || !device->sw.info.port_state_change || device->admission < DEVICE_WRITABLE ||
	    intent_is_rehearsal(intent))
		return WANT_NOTHING;
	return write_info(device->sw.info, true, set);
}

static uint16_t wanted_mft_top(const struct intent *intent, const struct device *device)
{
	const struct switch_info *info = &device->sw.info;

	if (!port_can(&device->ports[0], PORT_CAP_MFT_TOP) || device->sw.refuses_mft_top)
		return info->mft_top;
	/* 0 lifts the limit. A higher top stays: a predecessor's groups may be up there. */
	if (!intent->config->options.use_mfttop || !info->mft_top)
		return 0;
	return (uint16_t)MAX(info->mft_top, MIN(intent->mft_top, LID_UNICAST_TOP + info->mft_cap));
}

static enum want want_tops(const struct intent *intent, struct block_ref block, const uint8_t *held,
			   struct mad_request *set)
{
	const struct device *device = block.port->device;
	const struct switch_info *have = &device->sw.info;
	struct switch_info want = *have;

	/* Between plans, it is written only to make room for the LIDs of virtual functions. */
	if (!held || (device->sw.order.kind == ROUTES_NONE &&
		      (!vport_routes_may_be_written(device) ||
		       lft_next_top(intent, device) <= have->lft_top)))
		return WANT_NOTHING;
	want.lft_top = lft_next_top(intent, device);
	want.mft_top = wanted_mft_top(intent, device);
	if (!device->sw.keeps_life_time)
		want.life_time = (uint8_t)intent->config->options.packet_life_time;
	if (want.lft_top == have->lft_top && want.mft_top == have->mft_top &&
	    want.life_time == have->life_time &&
	    (device->sw.forwarding.adaptive != ADAPTIVE_REWRITING ||
	     device->sw.forwarding.top_written))
		return WANT_NOTHING;
	return write_info(want, false, set);
}

static struct switch_info decoded(const uint8_t *data)
{
	struct switch_info info;

	switch_info_decode(&info, data);
	return info;
}

static void note_set(struct block_ref block, const uint8_t *data)
{
	block.port->device->sw.sent_top = decoded(data).lft_top;
}

static bool took_effect(const struct block_reply *reply)
{
	return decoded(reply->data).lft_top == decoded(reply->request->mad + SMP_DATA_AT).lft_top;
}

/* Some switches advertise a field and then refuse or ignore it. The top must still be set. */
static void learn_from_set(struct switch_state *sw, const struct block_reply *reply)
{
	struct switch_info sent = decoded(reply->request->mad + SMP_DATA_AT);

	sw->forwarding.top_written |= reply->data != NULL;
	if (reply->data && sent.port_state_change) {
		/* If the reply shows it set again already, the next look sees that. */
		sw->info.port_state_change = 0;
	} else if (reply->data || reply->result == -EREMOTEIO) {
		sw->refuses_mft_top |= sent.mft_top != sw->info.mft_top;
		sw->keeps_life_time = reply->data && sent.life_time != sw->info.life_time;
	}
}

static void observe(const struct intent *intent, const struct block_reply *reply)
{
	struct device *device = reply->block.port->device;
	struct switch_state *sw = &device->sw;
	struct switch_info before = sw->info;

	if (reply->data)
		sw->info = decoded(reply->data);
	if (reply->is_set)
		learn_from_set(sw, reply);
	if (!reply->data)
		return;
	restart_note_switch_info(device, &before, !reply->is_set);
	if (sw->info.port_state_change) {
		switch_read_links(device);
		device_schedule(device, STAGE_OBSERVE, ATTRIBUTE_BIT(ATTRIBUTE_SWITCH_INFO));
	}
	if (reply->is_set)
		return;
	sw->is_first_clear = false;
	sw->links_checked_us = loop_now_us(device->subnet->loop);
	if (before.mft_top != sw->info.mft_top || before.life_time != sw->info.life_time)
		observe_drift(reply, "SwitchInfo");
}

const struct attribute_class switch_info_class = {
	.id = UMAD_SM_ATTR_SWITCH_INFO,
	.cached_bytes = SMP_DATA_BYTES,
	.invalidated_by = CAUSE_RESTART,
	.is_per_switch = true,
	.blocks = one_block_for_each_switch,
	.modifier = modifier_is_block_number,
	.is_observed = is_always_observed,
	.want = { [STAGE_OBSERVE] = want_change_cleared, [STAGE_ROUTES] = want_tops },
	.took_effect = took_effect,
	.note_set = note_set,
	.observe = observe,
};
