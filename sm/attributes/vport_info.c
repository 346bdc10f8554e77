/* VPortInfo, VNodeInfo and VNodeDescription. A block's number is the index of its virtual port. */
#include "base/text.h"
#include "sm/attributes/virtualization.h"

static uint32_t blocks(const struct intent *intent, const struct device_port *port)
{
	return vports_are_enabled(port->vports) ? port->vports->index_count : 0;
}

static uint32_t modifier(struct block_ref block)
{
	return vport_modifier((uint16_t)block.number, 0);
}

static struct vport *vport_of(struct block_ref block)
{
	return vports_at(block.port->vports, block.number);
}

static bool is_present(const struct intent *intent, struct block_ref block)
{
	return vport_of(block);
}

/* No public source mentions Armed for a virtual port, so that is tried only after a refusal. */
static uint8_t next_state(const struct vport *vport)
{
	return vport->info.state == PORT_INIT && vport->refusals % 2 ? PORT_ARMED : PORT_ACTIVE;
}

static enum want write_info(const struct vport *vport, uint16_t lid, uint8_t state,
			    struct mad_request *set)
{
	struct vport_info info = vport->info;

	info.lid = lid;
	info.state = state;
	info.client_reregister = false;
	memcpy(request_data(set), vport->info_bytes, sizeof(vport->info_bytes));
	vport_info_encode(&info, request_data(set));
	return WANT_SET;
}

/* Modifier 0 selects the host's own virtual port however modifiers are packed. */
static enum want want_host_active(const struct vport *host, struct mad_request *set)
{
	if (host->info.state == PORT_ACTIVE || !host->pkeys_in_place)
		return WANT_NOTHING;
	return write_info(host, host->info.lid, next_state(host), set);
}

static enum want want_info(const struct intent *intent, struct block_ref block, const uint8_t *held,
			   struct mad_request *set)
{
	const struct vport *vport = vport_of(block), *host = vports_at(block.port->vports, 0);

	if (!held || !vport || vport->info.state < PORT_INIT ||
	    vport->refusals >= VPORT_MAX_REFUSALS || !virtualization_is_served(intent, vport->all))
		return WANT_NOTHING;
	if (vport == host)
		return want_host_active(host, set);
	if (!vport_is_proven(vport) || !vport->pkeys_in_place ||
	    (host && host->info.state != PORT_ACTIVE))
		return WANT_NOTHING;
	/*
	 * A function whose GUID is refused, or that has no LID, must not go on sending with a LID
	 * that may be another port's.
	 */
	if (vport->verdict > VPORT_ACCEPTED || vport->lacks_lid)
		return vport->info.needs_lid && vport->info.lid &&
				       vport->info.state == PORT_ACTIVE ?
			       write_info(vport, 0, 0, set) :
			       WANT_NOTHING;
	if (!vport->may_activate)
		return WANT_NOTHING;
	if (vport->info.needs_lid && vport->info.lid != vport->lid)
		return write_info(vport, vport->lid, 0, set);
	return vport->info.state == PORT_ACTIVE ?
		       WANT_NOTHING :
		       write_info(vport, vport->info.lid, next_state(vport), set);
}

static void note_refusal(struct vport *vport)
{
	if (++vport->refusals >= VPORT_MAX_REFUSALS && !vport->index)
		vport->all->endangers_host = true;
	/* The function may have gone down, or been re-created, since it was read. */
	vport_confirm(vport);
	vports_read_again(vport->all, false);
}

/* A function that was made anew since its keys were written has only the default key again. */
static void audit_keys(const struct vport *vport)
{
	for (unsigned int slot = vport_pkey_capacity(vport); slot--;)
		if (!slot || vport->pkeys[slot] & PKEY_BASE_MASK)
			port_audit_block(vport->all->port, ATTRIBUTE_VPORT_PKEYS,
					 vport->index * vports_pkey_stride(vport->all) +
						 slot / PKEY_BLOCK_KEYS);
}

static void take_set(struct vport *vport, const struct block_reply *reply)
{
	struct vport_info sent = vport_info_decode(reply->request->mad + SMP_DATA_AT);

	vport->listed_state = vport->info.state;
	if (sent.state ? sent.state != vport->info.state : sent.lid != vport->info.lid)
		note_refusal(vport);
	else if (sent.state == PORT_ACTIVE)
		vport->refusals = 0;
	if (sent.state == PORT_ACTIVE)
		audit_keys(vport);
}

/*
 * Checks the reply against VPortState. If the adapter expected the index elsewhere in the modifier,
 * the reply would be about another virtual port.
 */
static void take_get(struct vport *vport)
{
	bool is_as_listed = vport->info.state == vport->listed_state;

	if (vport->index && (vport->verdict == VPORT_UNJUDGED || vport->failed_checks))
		vport_note_check(vport, ATTRIBUTE_VPORT_INFO,
				 is_as_listed && vport->info.guid != vport->all->port->guid);
	else if (vport->info.state < vport->listed_state)
		vports_read_again(vport->all, false);
	else
		vport->listed_state = vport->info.state;
	if (vport->info.state == PORT_ACTIVE && !vport->index)
		vport->refusals = 0;
}

/* One that another master has given a LID and activated counts too, so that it keeps that LID. */
static bool is_another_function(const struct vport *vport, const struct vport_info *info)
{
	bool was_activated = vport->info.state != PORT_ACTIVE && info->state == PORT_ACTIVE;

	return vport->index && vport->info.state &&
	       (info->guid != vport->info.guid || info->needs_lid != vport->info.needs_lid ||
		(was_activated && info->needs_lid && info->lid != vport->info.lid));
}

static void observe_info(const struct intent *intent, const struct block_reply *reply)
{
	struct vports *vports = reply->block.port->vports;
	struct vport *vport = vport_of(reply->block);
	bool is_refused = virtualization_take_refusal(reply, ATTRIBUTE_VPORT_INFO);

	if (!vport || (!is_refused && !reply->data))
		return;
	vports_note_change(vports);
	virtualization_wake(vports);
	if (is_refused && reply->is_set) {
		note_refusal(vport);
	} else if (is_refused) {
		vports->endangers_host |= !vport->index && vport->listed_state != PORT_ACTIVE &&
					  vports->port->info.state == PORT_ACTIVE &&
					  vport->failed_checks;
		if (!vport->index && !vport->failed_checks)
			block_invalidate(vports->port, ATTRIBUTE_VPORT_INFO, 0);
		vport_note_check(vport, ATTRIBUTE_VPORT_INFO, false);
	}
	if (is_refused)
		return;

	struct vport_info info = vport_info_decode(reply->data);

	if (is_another_function(vport, &info)) {
		vport_destroy(vport);
		vports_read_again(vports, false);
		return;
	}
	vport->info = info;
	memcpy(vport->info_bytes, reply->data, sizeof(vport->info_bytes));
	if (!vport->index)
		vport_note_check(vport, ATTRIBUTE_VPORT_INFO, true);
	if (reply->is_set)
		take_set(vport, reply);
	else
		take_get(vport);
	/* Blocks that were skipped after a failed check may have to be read now. */
	if (!reply->is_set && !vport_pkeys_are_known(vport))
		device_schedule(vports->port->device, STAGE_OBSERVE, VPORT_ATTRIBUTES);
}

const struct attribute_class vport_info_class = {
	.id = VENDOR_ATTR_VPORT_INFO,
	.blocks = blocks,
	.modifier = modifier,
	.is_observed = is_present,
	.want = { [STAGE_ACTIVATION] = want_info },
	.observe = observe_info,
};

static bool is_sound_function(const struct intent *intent, struct block_ref block)
{
	return block.number && vport_of(block) && !vport_of(block)->failed_checks;
}

static void observe_node(const struct intent *intent, const struct block_reply *reply)
{
	struct vport *vport = vport_of(reply->block);
	bool is_refused = virtualization_take_refusal(reply, ATTRIBUTE_VNODE_INFO);

	if (!vport || (!is_refused && !reply->data) || reply->was_audit)
		return;
	if (reply->data)
		vport->node = vnode_info_decode(reply->data);
	/*
	 * A table larger than the physical port's fails the check, since its further slots would
	 * never be read.
	 */
	vport_note_check(vport, ATTRIBUTE_VNODE_INFO,
			 reply->data && vport->node.pkey_capacity &&
				 vport->node.pkey_capacity <= port_pkey_capacity(vport->all->port));
	vports_note_change(vport->all);
}

const struct attribute_class vnode_info_class = {
	.id = VENDOR_ATTR_VNODE_INFO,
	.blocks = blocks,
	.modifier = modifier,
	.is_observed = is_sound_function,
	.observe = observe_node,
};

static void observe_description(const struct intent *intent, const struct block_reply *reply)
{
	struct vport *vport = vport_of(reply->block);

	if (virtualization_take_refusal(reply, ATTRIBUTE_VNODE_DESCRIPTION) || !vport ||
	    !reply->data)
		return;
	memcpy(vport->description, reply->data, NODE_DESCRIPTION_BYTES);
	text_make_printable(vport->description);
	if (vport->is_served)
		vports_note_change(vport->all);
}

const struct attribute_class vnode_description_class = {
	.id = VENDOR_ATTR_VNODE_DESCRIPTION,
	.blocks = blocks,
	.modifier = modifier,
	.is_observed = is_sound_function,
	.observe = observe_description,
};
