/* PortInfo: what a port's state and settings say, and when the settings are written. */
#include "base/digest.h"
#include "sm/access/paths.h"
#include "sm/attributes/link_state.h"
#include "sm/attributes/port_settings.h"
#include "sm/attributes/restart.h"
#include "sm/attributes/virtualization.h"

static uint32_t blocks(const struct intent *intent, const struct device_port *port)
{
	return 1;
}

static uint32_t modifier(struct block_ref block)
{
	return port_info_modifier(block.port);
}

/* A node that was given no LID may still use one that is now another's, so its link is reset. */
static bool must_be_silenced(const struct intent *intent, const struct device_port *port)
{
	const struct device_port *peer = port->peer;

	return port->info.state > PORT_INIT &&
	       (port_is_quarantined(port) ||
		(peer && port->progress >= LINK_PLANNED && !port_is_external(peer) &&
		 !intent_port(intent, peer)->lid));
}

/* Disables, enables or resets the link of a switch port, where that is called for. */
static enum want want_link_switched(const struct intent *intent, struct device_port *port,
				    struct mad_request *set)
{
	bool is_disabled = port->info.physical_state == PHYSICAL_DISABLED;

	if ((is_disabled ? drains_port_awaits_enabling : drains_port_is_disabled)(intent->drains,
										  port_place(port)))
		return settings_write(intent, port, 0,
				      is_disabled ? PHYSICAL_POLLING : PHYSICAL_DISABLED, set);
	return must_be_silenced(intent, port) ? settings_write(intent, port, PORT_DOWN, 0, set) :
						WANT_NOTHING;
}

static bool can_wait_for_arming(const struct intent *intent, const struct device_port *port)
{
	/* Both ends get their MTU and VLs before either is armed, and before any VL table. */
	if (port_is_external(port))
		return port->info.state == PORT_INIT && link_parameters_are_in_place(intent, port);
	/* Hosts rejoin as soon as they see a new MasterSMLID, so wait until the SA serves. */
	return port_has_link(port) && port->info.state == PORT_ACTIVE &&
	       intent_port(intent, port)->lid == port->info.lid &&
	       keyring_wanted(intent->keyring, port->guid, port->m_key) == port->m_key &&
	       link_parameters_are_in_place(intent, port);
}

static enum want want_settings(const struct intent *intent, struct block_ref block,
			       const uint8_t *held, struct mad_request *set)
{
	struct device_port *port = block.port;

	if (!held || port->device->node == NO_INDEX)
		return WANT_NOTHING;
	if (port_is_external(port) && want_link_switched(intent, port, set))
		return WANT_SET;
	if (port->progress < LINK_PLANNED ||
	    (!port_is_external(port) && !intent_port(intent, port)->lid) ||
	    can_wait_for_arming(intent, port) || settings_are_in_place(intent, port))
		return WANT_NOTHING;
	return settings_write(intent, port, 0, 0, set);
}

/* Other fields may be ignored by a device: see accepted_settings. */
static bool took_effect(const struct block_reply *reply)
{
	struct port_command asked = port_command_decode(reply->request->mad + SMP_DATA_AT),
			    got = port_command_decode(reply->data);

	if (asked.physical_state)
		return (asked.physical_state == PHYSICAL_DISABLED) ==
		       (got.physical_state == PHYSICAL_DISABLED);
	return (!asked.state || asked.state == got.state) &&
	       (port_is_external(reply->block.port) ||
		(asked.lid == got.lid && asked.sm_lid == got.sm_lid));
}

static void observe_training(struct device_port *port, bool was_up)
{
	struct device_port *peer = port->peer;

	port_note_training(port);
	/* That has also invalidated a host's PortInfo, which is what was just read. */
	block_status((struct block_ref){ port, 0 }, ATTRIBUTE_PORT_INFO)->state = BLOCK_KNOWN;
	if (port_is_exit(port)) {
		port_note_neighbour(port, NEIGHBOUR_ON_LINK_TRAINED);
		port->silent_probes = 0;
		port_stop_probe_retries(port);
		port_probe_again(port);
	}
	if (!peer || !was_up)
		return;
	port->retrained = true;
	/* A switch that has restarted sends no trap, but has lost its LID. */
	if (port_is_external(port))
		port_read_again(port_end(port));
	if (peer->info.state <= PORT_INIT)
		return;
	if (!port_is_external(peer)) {
		port_note_training(peer);
	} else {
		switch_check_links(peer->device);
		switch_read_links(peer->device);
	}
}

static void observe_state(struct device_port *port, uint8_t was)
{
	uint8_t state = port->info.state;

	if (state <= PORT_DOWN) {
		port_unlink(port);
		port_note_neighbour(port, NEIGHBOUR_ON_LINK_DOWN);
		port->silent_probes = port->disputes = port->cables_found = 0;
		port_stop_probe_retries(port);
	} else if (was == PORT_DOWN || (state == PORT_INIT && was > PORT_INIT)) {
		observe_training(port, was != PORT_DOWN);
	} else if (block_state(port, ATTRIBUTE_NEIGHBOUR, 0) == BLOCK_UNKNOWN) {
		port_probe_again(port);
	}
}

/* At protection level 1, a wrong key is answered with zeros. So is the right key, if it is 0. */
static void observe_key(struct device_port *port, const struct mad_request *request,
			const struct port_info *before)
{
	bool was_hidden = before->m_key_protection && !before->m_key;

	if (port->info.m_key || !port->info.m_key_protection) {
		port->m_key = port->info.m_key;
		port->key_unsure = port->key_guess_lost = false;
		port->key_guess = 0;
	} else if (!was_hidden || wire_get64(request->mad + SMP_M_KEY_AT)) {
		port->key_unsure = true;
	} else if (port->key_guess_lost) {
		port->key_unsure = true;
		port->key_guess_lost = false;
	}
}

static void observe_end_port(struct device_port *port, const struct block_reply *reply,
			     const struct port_info *before)
{
	observe_key(port, reply->request, before);
	if (port_can(port, PORT_CAP_IS_SM))
		device_note_manager(port->device);
	port->read_extended =
		mad_header_decode(reply->request->mad).modifier & PORT_INFO_EXTENDED_SPEEDS;
	if (port->key_unsure ||
	    (port->number && !port->read_extended && port_can(port, PORT_CAP_EXTENDED_SPEEDS)))
		port_read_again(port);
}

static uint64_t digest_of_status(const struct port_info *info)
{
	const uint8_t bytes[] = { info->state,
				  info->physical_state == PHYSICAL_DISABLED,
				  info->width_active,
				  info->speed_active,
				  info->speed_ext_active,
				  info->speed_ext2_active };

	return digest_add_bytes(digest_add(settings_digest(info), info->capabilities), bytes,
				info->state > PORT_DOWN ? sizeof(bytes) : 2);
}

/* A round is already at work on a port whose Set was lost, and is not disturbed by its effect. */
static bool shows_news(const struct device_port *port, const struct port_info *before)
{
	const struct port_info *info = &port->info;

	if (port->set_unanswered && info->state >= before->state &&
	    info->capabilities == before->capabilities &&
	    (info->sm_lid == before->sm_lid ||
	     info->sm_lid == port->device->subnet->local->info.lid))
		return false;
	return digest_of_status(before) != digest_of_status(info);
}

static void report_disabling(const struct device_port *port)
{
	events_emit(
		port->device->subnet->events,
		(struct event){ .kind = "drift", .priority = LOG_WARNING, .at = port_place(port) },
		"%s was disabled by someone else; it stays so until it is enabled",
		device_port_label(port).text);
}

/* What a Get shows of the work of other managers and tools. */
static void observe_others(const struct intent *intent, const struct block_reply *reply,
			   const struct port_info *before)
{
	struct device_port *port = reply->block.port;
	struct subnet *subnet = port->device->subnet;
	const struct port_info *info = &port->info;
	bool has_other_master = !port_is_external(port) && info->sm_lid &&
				info->sm_lid != before->sm_lid &&
				info->sm_lid != subnet->local->info.lid;

	if (has_other_master && (!port->number || port == subnet->local)) {
		subnet->overwritten = true;
	} else if (port->progress >= LINK_ROUTED && info->state == before->state &&
		   info->lid == before->lid &&
		   (has_other_master ||
		    (reply->was_audit && settings_digest(info) != settings_digest(before)))) {
		port_report_drift(port, has_other_master ? "MasterSMLID" : "PortInfo");
	}
	if (info->physical_state == PHYSICAL_DISABLED &&
	    before->physical_state != PHYSICAL_DISABLED &&
	    !drains_port_is_disabled(intent->drains, port_place(port)))
		report_disabling(port);
}

static void observe_set(const struct intent *intent, const struct block_reply *reply,
			const struct port_info *before)
{
	struct device_port *port = reply->block.port;

	/* A device may ignore a field. Asking it again and again would change nothing. */
	port->accepted_settings = digest_add(reply->request->detail, settings_digest(&port->info));
	port->needs_rejoin = false;
	if (before->capabilities != port->info.capabilities ||
	    (port_is_external(port) && port_rates_differ(before, &port->info)))
		device_note_change(port->device);
	if (!port_is_external(port) && before->lid && before->lid != port->info.lid &&
	    port_is_live(port))
		events_emit(port->device->subnet->events,
			    (struct event){ .kind = "lid_changed",
					    .priority = LOG_WARNING,
					    .at = port_place(port) },
			    "%s is given LID %u: it had %u, which another manager or a tool set, "
			    "or which the options rule out",
			    device_port_label(port).text, port->info.lid, before->lid);
	/* The reply may show the state from before the command. */
	if (port_command_decode(reply->request->mad + SMP_DATA_AT).physical_state) {
		port_read_again(port);
		device_note_change(port->device);
	}
}

static void observe(const struct intent *intent, const struct block_reply *reply)
{
	struct device_port *port = reply->block.port;
	struct device *device = port->device;
	struct port_info before = port->info;

	if (!reply->data) {
		port->set_unanswered |= reply->is_set;
		/* The Set may have changed the key. */
		if (reply->request->once && !port_is_external(port))
			port->key_unsure = keyring_guess_count(intent->keyring) > 0;
		return;
	}
	port_info_decode(&port->info, reply->data);
	if (reply->is_set) {
		observe_set(intent, reply, &before);
	} else if (shows_news(port, &before)) {
		if (before.state)
			observe_others(intent, reply, &before);
		device_note_change(device);
		/* Which tables have to be read depends on the state and the rate. */
		device_schedule(device, STAGE_OBSERVE,
				ALL_ATTRIBUTES & ~(ATTRIBUTE_BIT(ATTRIBUTE_PORT_INFO + 1) - 1));
	}
	port->set_unanswered = false;
	if (port->number)
		observe_state(port, before.state);
	if (port_rates_differ(&before, &port->info))
		port_read_link_again_if_ends_differ(port);
	if (before.state == PORT_INIT && port->info.state == PORT_ARMED)
		link_note_armed(intent, port);
	if (!port_is_external(port))
		observe_end_port(port, reply, &before);
	if (port->vports && (before.state != port->info.state || before.lid != port->info.lid ||
			     before.sm_lid != port->info.sm_lid))
		virtualization_note_port_info(intent, port->vports);
	if (device_is_switch(device))
		restart_note_port_info(port, before.lid, !reply->is_set);
}

const struct attribute_class port_info_class = {
	.id = UMAD_SM_ATTR_PORT_INFO,
	.invalidated_by = CAUSE_RESTART | CAUSE_NODE_CHANGED,
	.blocks = blocks,
	.modifier = modifier,
	.is_observed = is_always_observed,
	.want = { [STAGE_SETTINGS] = want_settings,
		  [STAGE_ARMING] = link_want_armed,
		  [STAGE_ACTIVATION] = link_want_active },
	.took_effect = took_effect,
	.observe = observe,
};
