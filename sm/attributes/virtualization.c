/* GeneralInfo of adapters, VirtualizationInfo and VPortState. */
#include "sm/attributes/virtualization.h"

#include <errno.h>

#include "base/alloc.h"
#include "mad/vendor.h"
#include "sm/attributes/general_info.h"

#define ANEW (CAUSE_RESTART | CAUSE_LINK_TRAINED)

void virtualization_wake(struct vports *vports)
{
	device_schedule(vports->port->device, STAGE_ACTIVATION, VPORT_ATTRIBUTES);
}

static bool is_to_be_enabled(const struct intent *intent, const struct vports *vports)
{
	unsigned int option = intent->config->options.virt_enabled;

	return !vports->endangers_host &&
	       (option == VIRT_ENABLE || (option == VIRT_LEAVE && vports->info.is_enabled));
}

bool virtualization_is_served(const struct intent *intent, const struct vports *vports)
{
	return vports_are_enabled(vports) && is_to_be_enabled(intent, vports) &&
	       vports->port->info.state == PORT_ACTIVE && vports->port->progress >= LINK_PLANNED;
}

void virtualization_note_port_info(const struct intent *intent, struct vports *vports)
{
	if (vports->port->info.state != PORT_ACTIVE)
		return;
	if (vports->info.is_enabled) {
		vports_read_again(vports, false);
		vports_note_change(vports);
	}
	if (vports->info.is_enabled != is_to_be_enabled(intent, vports))
		virtualization_wake(vports);
}

void virtualization_note_port_pkeys(struct vports *vports)
{
	struct vport *host = vports_at(vports, 0);

	host->pkeys_in_place = false;
	if (memcmp(host->pkeys, vports->port->pkeys,
		   vport_pkey_capacity(host) * sizeof(*host->pkeys)) != 0)
		vport_read_pkeys_again(host);
	virtualization_wake(vports);
}

bool virtualization_take_refusal(const struct block_reply *reply, enum attribute attribute)
{
	if (reply->result != -EREMOTEIO || reply->status & UMAD_STATUS_BUSY)
		return false;
	*block_status(reply->block, attribute) =
		(struct block_status){ reply->is_set ? BLOCK_UNKNOWN : BLOCK_KNOWN, 0 };
	return true;
}

/* A first failure may only mean that the function has just gone, which VPortState will show. */
void vport_note_check(struct vport *vport, enum attribute attribute, bool has_passed)
{
	if (!has_passed && !vport->failed_checks)
		vports_read_again(vport->all, false);
	if (has_passed)
		vport->failed_checks &= ~ATTRIBUTE_BIT(attribute);
	else
		vport->failed_checks |= ATTRIBUTE_BIT(attribute);
}

static uint32_t support_blocks(const struct intent *intent, const struct device_port *port)
{
	const struct device *device = port->device;

	return device->info.type == NODE_CA && general_info_may_be_offered(device) && !port->vports;
}

/* Real adapters with virtual ports leave the standard capability bit clear. */
static void observe_support(const struct intent *intent, const struct block_reply *reply)
{
	struct device_port *port = reply->block.port;

	general_info_note_reply(reply, ATTRIBUTE_VPORT_SUPPORT);
	if (virtualization_take_refusal(reply, ATTRIBUTE_VPORT_SUPPORT) || !reply->data)
		return;
	if (port->vports || !general_info_decode(reply->data).virtualization)
		return;
	vports_create(port);
	block_invalidate(port, ATTRIBUTE_VIRTUALIZATION, 0);
}

const struct attribute_class vport_support_class = {
	.id = VENDOR_ATTR_GENERAL_INFO,
	.invalidated_by = CAUSE_RESTART,
	.blocks = support_blocks,
	.modifier = general_info_modifier,
	.is_observed = is_always_observed,
	.is_read_once = general_info_is_read_once,
	.observe = observe_support,
};

static uint32_t virtualization_blocks(const struct intent *intent, const struct device_port *port)
{
	return port->vports != NULL;
}

static bool has_change_to_clear(const struct vports *vports)
{
	return vports->info.is_enabled && vports->info.state_changed &&
	       vports->clearing != NEVER_CLEARED;
}

/* Functions that were found Active are told to register again, once the SA knows them all. */
static bool is_to_rejoin(const struct intent *intent, const struct vports *vports)
{
	bool serves_any = false;

	if (!vports->needs_rejoin || vports->queue || intent->config->options.no_clients_rereg)
		return false;
	FOR_EACH_FUNCTION(vport, vports)
		serves_any |= vport->is_served;
	return serves_any && vports->port->info.sm_lid == intent->sm_lid;
}

static enum want want_virtualization(const struct intent *intent, struct block_ref block,
				     const uint8_t *held, struct mad_request *set)
{
	const struct vports *vports = block.port->vports;
	struct virtualization_info info = vports->info;

	if (!held || block.port->progress < LINK_PLANNED || block.port->info.state != PORT_ACTIVE ||
	    vports->refusals >= VPORT_MAX_REFUSALS)
		return WANT_NOTHING;
	info.is_enabled = is_to_be_enabled(intent, vports);
	info.client_reregister = info.is_enabled && is_to_rejoin(intent, vports);
	info.state_changed = has_change_to_clear(vports) && vports->clearing == CLEARED_BY_ONE;
	if (info.is_enabled == vports->info.is_enabled && !info.client_reregister &&
	    (!has_change_to_clear(vports) || intent_is_rehearsal(intent)))
		return WANT_NOTHING;
	set->detail = has_change_to_clear(vports);
	virtualization_info_encode(&info, request_data(set));
	return WANT_SET;
}

static void learn_from_set(struct vports *vports, const struct block_reply *reply)
{
	struct virtualization_info sent =
		virtualization_info_decode(reply->request->mad + SMP_DATA_AT);
	bool was_to_clear = reply->request->detail;

	vports->refusals = sent.is_enabled == vports->info.is_enabled ? 0 : vports->refusals + 1;
	vports->needs_rejoin &= !sent.client_reregister;
	if (was_to_clear && vports->info.state_changed && vports->clearing != NEVER_CLEARED)
		vports->clearing++;
}

static void end_vports_from(struct vports *vports, uint32_t first)
{
	for (struct vport *vport; (vport = vports_next(vports, first));)
		vport_destroy(vport);
}

static void observe_virtualization(const struct intent *intent, const struct block_reply *reply)
{
	struct vports *vports = reply->block.port->vports;
	struct virtualization_info before = vports->info, *info = &vports->info;

	if (virtualization_take_refusal(reply, ATTRIBUTE_VIRTUALIZATION) && reply->is_set) {
		vports->refusals++;
		vports_note_change(vports);
	}
	if (!reply->data)
		return;
	*info = virtualization_info_decode(reply->data);
	if (reply->is_set)
		learn_from_set(vports, reply);
	end_vports_from(vports, info->is_enabled ? info->top_index + 1U : 0);
	/* Clearing the bit may erase a change, so the states are read after that too. */
	if (reply->is_set || info->state_changed || info->top_index != before.top_index ||
	    info->is_enabled != before.is_enabled)
		for (uint32_t number = 0; number <= VPORT_MAX_INDEX / VPORT_STATES_PER_BLOCK;
		     number++)
			block_invalidate(vports->port, ATTRIBUTE_VPORT_STATES, number);
	if (info->is_enabled != before.is_enabled || vports->refusals)
		vports_note_change(vports);
	if (info->is_enabled != is_to_be_enabled(intent, vports) || has_change_to_clear(vports) ||
	    vports->needs_rejoin)
		virtualization_wake(vports);
}

const struct attribute_class virtualization_class = {
	.id = VENDOR_ATTR_VIRTUALIZATION_INFO,
	.invalidated_by = ANEW,
	.blocks = virtualization_blocks,
	.modifier = modifier_is_block_number,
	.is_observed = is_always_observed,
	.want = { [STAGE_ACTIVATION] = want_virtualization },
	.observe = observe_virtualization,
};

static uint32_t state_blocks(const struct intent *intent, const struct device_port *port)
{
	return vports_state_blocks(port->vports);
}

/*
 * A check also fails if the function was gone when it was made, and VPortState does not show that
 * once a new one has taken its place.
 */
static void reread_failed_function(struct vport *vport)
{
	enum { MAX_REREADINGS = 2 };

	if (!vport || !vport->index || !vport->failed_checks ||
	    vport->listed_state == PORT_ACTIVE || vport->rereadings >= MAX_REREADINGS)
		return;

	struct vport before = *vport;

	vport_destroy(vport);
	vport_create(before.all, before.index, before.listed_state)->rereadings =
		before.rereadings + 1;
}

static void take_state(struct vports *vports, uint16_t index, uint8_t state)
{
	struct vport *vport = vports_at(vports, index);

	/* A virtual port whose state has gone back may belong to another function by now. */
	if (vport && (state < vport->listed_state || state > PORT_ACTIVE)) {
		vport_destroy(vport);
		vport = NULL;
	}
	if (!vport && state >= PORT_INIT && state <= PORT_ACTIVE) {
		vport_create(vports, index, state);
	} else if (vport && state != vport->listed_state) {
		vport->listed_state = state;
		block_invalidate(vports->port, ATTRIBUTE_VPORT_INFO, index);
	}
}

/* A function in Init can be replaced by another without a change of its state. */
static void recheck_idle_function(struct vport *vport)
{
	if (vport && vport->index && vport->listed_state != PORT_ACTIVE && vport->info.state &&
	    !vport->failed_checks)
		block_invalidate(vport->all->port, ATTRIBUTE_VPORT_INFO, vport->index);
}

static void observe_states(const struct intent *intent, const struct block_reply *reply)
{
	struct vports *vports = reply->block.port->vports;
	uint32_t first = reply->block.number * VPORT_STATES_PER_BLOCK;

	/* Without the states, nothing tells whether the host's own virtual port is Active. */
	if (virtualization_take_refusal(reply, ATTRIBUTE_VPORT_STATES) && !first &&
	    vports->port->info.state == PORT_ACTIVE) {
		vports->endangers_host = true;
		virtualization_wake(vports);
	}
	for (uint32_t at = 0; reply->data && vports->info.is_enabled &&
			      at < VPORT_STATES_PER_BLOCK && first + at <= vports_top_index(vports);
	     at++) {
		take_state(vports, (uint16_t)(first + at), vport_state_decode(reply->data, at));
		reread_failed_function(vports_at(vports, first + at));
		if (!reply->was_audit)
			recheck_idle_function(vports_at(vports, first + at));
	}
	if (!reply->was_audit)
		vports_note_change(vports);
}

const struct attribute_class vport_states_class = {
	.id = VENDOR_ATTR_VPORT_STATE,
	.invalidated_by = ANEW,
	.blocks = state_blocks,
	.modifier = modifier_is_block_number,
	.is_observed = is_always_observed,
	.observe = observe_states,
};
