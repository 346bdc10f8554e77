#include "sm/phases/settings.h"

#include "base/alloc.h"
#include "base/digest.h"
#include "sm/phases/fdr10.h"
#include "sm/policy/pkey_policy.h"
#include "sm/policy/vl_tables.h"

/* What the Enabled fields take, besides masks. */
enum { ALL_WIDTHS = 255, ALL_SPEEDS = 15, NO_EXTENDED_SPEEDS = 30, ALL_EXTENDED_SPEEDS = 31 };

enum { HIGHEST_CODE = 5 };

bool switch_info_read(struct subnet *subnet, struct device *device, struct mad_request *request)
{
	if (device->switch_info_stale)
		paths_address(subnet, &device->ports[0], UMAD_METHOD_GET, UMAD_SM_ATTR_SWITCH_INFO,
			      0, request);
	return device->switch_info_stale;
}

void switch_info_write(struct subnet *subnet, struct device *device, struct switch_info info,
		       bool clear_change, struct mad_request *request)
{
	/* Writing 1 clears the bit, so echoing it would erase an event. */
	info.port_state_change = clear_change;
	/* Some switches start with a top that they would refuse. */
	if (info.lft_top > LID_UNICAST_TOP || info.lft_top >= info.lft_cap)
		info.lft_top = 0;
	paths_address(subnet, &device->ports[0], UMAD_METHOD_SET, UMAD_SM_ATTR_SWITCH_INFO, 0,
		      request);
	switch_info_encode(&info, request_data(request));
}

bool settings_refresh(struct subnet *subnet, struct device_port *port, struct mad_request *request)
{
	if (!port->stale || !paths_reach(subnet, port))
		return false;
	paths_address_port_info(subnet, port, UMAD_METHOD_GET, request);
	return true;
}

/* Real devices have reported code 0. */
static uint8_t valid_code(unsigned int code)
{
	return code >= 1 && code <= HIGHEST_CODE ? (uint8_t)code : 1;
}

static const struct port_info *far_info(const struct device_port *port)
{
	return port->peer && port->peer->info.state ? &port->peer->info : &port->info;
}

/* A change may retrain the link, so what a predecessor chose stays while it carries traffic. */
static uint8_t keep_if_lower(const struct device_port *port, uint8_t best, uint8_t near,
			     uint8_t far)
{
	bool is_in_use = port->info.state == PORT_ACTIVE && far_info(port)->state == PORT_ACTIVE;

	return is_in_use && near && near == far ? MIN(near, best) : best;
}

uint8_t settings_mtu(const struct device_port *port)
{
	uint8_t best = MIN(valid_code(port->info.mtu_cap), valid_code(far_info(port)->mtu_cap));

	return keep_if_lower(port, best, port->info.neighbor_mtu, far_info(port)->neighbor_mtu);
}

uint8_t settings_vls(const struct options *options, const struct device_port *port)
{
	uint8_t best = MIN(valid_code(options->max_op_vls),
			   MIN(valid_code(port->info.vl_cap), valid_code(far_info(port)->vl_cap)));

	if (options->qos || options->routing_vls > 1)
		return best;
	return keep_if_lower(port, best, port->info.operational_vls,
			     far_info(port)->operational_vls);
}

static void want_address(const struct intent *intent, const struct device_port *port,
			 struct port_info *info)
{
	const struct options *options = &intent->config->options;

	info->lid = intent_port(intent, port)->lid;
	info->lmc = intent_port(intent, port)->lmc;
	info->gid_prefix = options->subnet_prefix;
	info->sm_lid = intent->sm_lid;
	info->sm_sl = tables_path_sl(intent->tables, port_index(intent->topology, port),
				     intent->sm_lid, (uint8_t)options->sm_sl);
	info->subnet_timeout = (uint8_t)options->subnet_timeout;
	info->m_key = keyring_wanted(intent->keyring, port->guid, port->m_key);
	info->m_key_lease = (uint16_t)options->m_key_lease_period;
	info->m_key_protection = info->m_key ? (uint8_t)options->m_key_protection_level : 0;
}

/* The mask that the port should read back, given an option that is 0, a mask or "all". */
static uint8_t enabled_mask(unsigned int option, uint8_t enabled, uint8_t supported)
{
	return option & supported ? (uint8_t)(option & supported) : enabled;
}

static void want_speeds(const struct options *options, const struct device_port *port,
			struct port_info *info)
{
	info->width_enabled =
		enabled_mask(options->force_link_width, info->width_enabled, info->width_supported);
	info->speed_enabled =
		enabled_mask(options->force_link_speed, info->speed_enabled, info->speed_supported);
	if (!port_can(port, PORT_CAP_EXTENDED_SPEEDS))
		return;
	if (options->force_link_speed_ext == NO_EXTENDED_SPEEDS)
		info->speed_ext_enabled = 0;
	else
		info->speed_ext_enabled =
			enabled_mask(options->force_link_speed_ext, info->speed_ext_enabled,
				     info->speed_ext_supported);
}

static void want_forwarding(const struct intent *intent, const struct device_port *port,
			    struct port_info *info)
{
	const struct options *options = &intent->config->options;
	const struct switch_info *can = &port->device->switch_info;
	bool leaf = !device_is_switch(port->peer->device);
	bool enforce = leaf && pkey_policy_can_enforce(intent->pkey_policy, port);

	info->hoq_life = (uint8_t)(leaf ? options->leaf_head_of_queue_lifetime :
					  options->head_of_queue_lifetime);
	info->vl_stall_count =
		(uint8_t)(leaf ? options->leaf_vl_stall_count : options->vl_stall_count);
	info->enforce_inbound =
		enforce && can->enforces_inbound && options->part_enforce & ENFORCE_IN;
	info->enforce_outbound =
		enforce && can->enforces_outbound && options->part_enforce & ENFORCE_OUT;
}

static struct port_info wanted_info(const struct intent *intent, const struct device_port *port)
{
	const struct options *options = &intent->config->options;
	struct port_info info = port->info;

	if (!port_is_external(port))
		want_address(intent, port, &info);
	if (!port_has_link(port))
		return info;
	info.neighbor_mtu = settings_mtu(port);
	info.operational_vls = settings_vls(options, port);
	if (options->qos)
		info.vl_high_limit = (uint8_t)vl_options_of(options, intent->topology,
							    port_index(intent->topology, port))
					     ->high_limit;
	if (!port->number)
		return info;
	info.link_down_default = PHYSICAL_POLLING;
	info.physical_error_limit = (uint8_t)options->local_phy_errors_threshold;
	info.overrun_limit = (uint8_t)options->overrun_errors_threshold;
	want_speeds(options, port, &info);
	if (port_is_external(port))
		want_forwarding(intent, port, &info);
	else if (port->device->info.type == NODE_ROUTER)
		info.hoq_life = (uint8_t)options->leaf_head_of_queue_lifetime;
	return info;
}

/* PortInfo mixes status with commands. These are the fields that a manager owns. */
static uint64_t digest_settings(const struct port_info *info)
{
	const uint16_t words[] = { info->lid, info->sm_lid, info->m_key_lease };
	const uint8_t bytes[] = {
		info->lmc,
		info->sm_sl,
		info->subnet_timeout,
		info->m_key_protection,
		info->neighbor_mtu,
		info->operational_vls,
		info->vl_high_limit,
		info->link_down_default,
		info->physical_error_limit,
		info->overrun_limit,
		info->width_enabled,
		info->speed_enabled,
		info->speed_ext_enabled,
		info->hoq_life,
		info->vl_stall_count,
		info->enforce_inbound,
		info->enforce_outbound,
	};
	uint64_t digest = digest_add(digest_add(0, info->m_key), info->gid_prefix);

	return digest_add_bytes(digest_add_bytes(digest, words, sizeof(words)), bytes,
				sizeof(bytes));
}

static bool is_to_rejoin(const struct intent *intent, const struct device_port *port)
{
	return !port_is_external(port) && port_has_link(port) &&
	       port_can(port, PORT_CAP_CLIENT_REREGISTER) &&
	       !intent->config->options.no_clients_rereg &&
	       (port->needs_rejoin || port->info.sm_lid != intent->sm_lid);
}

bool settings_are_in_place(const struct intent *intent, const struct device_port *port)
{
	struct port_info wanted = wanted_info(intent, port);
	uint64_t want = digest_settings(&wanted), have = digest_settings(&port->info);

	return wanted.lid == port->info.lid && !is_to_rejoin(intent, port) &&
	       (want == have || port->accepted_settings == digest_add(want, have));
}

/* In a Set, 0 leaves an Enabled field alone. */
static uint8_t enabled_command(uint8_t wanted, uint8_t enabled, uint8_t supported, uint8_t all)
{
	if (wanted == enabled)
		return 0;
	return wanted == supported ? all : wanted;
}

void settings_write(const struct phase_run *run, struct device_port *port, uint8_t state,
		    struct mad_request *request)
{
	const struct port_info *have = &port->info;
	struct port_info info = wanted_info(run->intent, port);

	paths_address_port_info(run->subnet, port, UMAD_METHOD_SET, request);
	request->detail = digest_settings(&info);
	info.state = state;
	info.physical_state = 0;
	info.client_reregister = is_to_rejoin(run->intent, port);
	info.width_enabled = enabled_command(info.width_enabled, have->width_enabled,
					     have->width_supported, ALL_WIDTHS);
	info.speed_enabled = enabled_command(info.speed_enabled, have->speed_enabled,
					     have->speed_supported, ALL_SPEEDS);
	info.speed_ext_enabled =
		!info.speed_ext_enabled && have->speed_ext_enabled &&
				port_can(port, PORT_CAP_EXTENDED_SPEEDS) ?
			NO_EXTENDED_SPEEDS :
			enabled_command(info.speed_ext_enabled, have->speed_ext_enabled,
					have->speed_ext_supported, ALL_EXTENDED_SPEEDS);
	info.speed_ext2_enabled = 0;
	if (!port_has_link(port))
		info.link_down_default = 0;
	/* Neither can be repeated blindly: the state would be current, and the key wrong. */
	request->once = state || (!port_is_external(port) && info.m_key != port->m_key);
	memcpy(request_data(request), port->raw_info, SMP_DATA_BYTES);
	port_info_encode(&info, request_data(request));
}

void settings_note_reply(const struct phase_run *run, const struct mad_request *request, int result,
			 const uint8_t *data)
{
	struct mad_header header = mad_header_decode(request->mad);
	struct device_port *port = request->subject;

	if (header.attribute != UMAD_SM_ATTR_PORT_INFO || header.method != UMAD_METHOD_SET)
		return;
	if (data) {
		/* A device may ignore a field. Asking it again and again would change nothing. */
		port->accepted_settings = digest_add(request->detail, digest_settings(&port->info));
		port->needs_rejoin = false;
	} else if (request->once && !port_is_external(port)) {
		port->key_unsure = keyring_guess_count(run->intent->keyring) > 0;
	}
}

/* A node without a LID of its own may still hold one that is now another's. */
static bool must_be_silenced(const struct intent *intent, const struct device_port *port)
{
	const struct device_port *peer = port->peer;

	return port_is_external(port) && port->info.state > PORT_INIT &&
	       (port->quarantine ||
		(peer && !port_is_external(peer) && !intent_port(intent, peer)->lid));
}

/* Disables or enables a switch port, if the operator wants that and it has not happened yet. */
static bool switch_physically(const struct phase_run *run, struct device_port *port,
			      struct mad_request *request)
{
	struct port_info info;
	bool is_disabled = port->info.physical_state == PHYSICAL_DISABLED;

	if (!port_is_external(port) ||
	    !(is_disabled ? drains_port_awaits_enabling :
			    drains_port_is_disabled)(run->intent->drains, port_place(port)))
		return false;
	settings_write(run, port, 0, request);
	port_info_decode(&info, request_data(request));
	info.physical_state = is_disabled ? PHYSICAL_POLLING : PHYSICAL_DISABLED;
	port_info_encode(&info, request_data(request));
	/* The reply may show the old state, or be lost with the link. */
	request->once = true;
	return true;
}

static bool can_wait_for_arming(const struct intent *intent, const struct device_port *port)
{
	struct port_info wanted = wanted_info(intent, port);

	/* VL tables may name only operational VLs. */
	if (vl_tables_are_managed(&intent->config->options, intent->tables) &&
	    wanted.operational_vls != port->info.operational_vls)
		return false;
	if (port_is_external(port))
		return port->info.state == PORT_INIT;
	/* Hosts rejoin as soon as they hear of a new master, so the SA should be serving by then.
	 */
	return port_has_link(port) && port->info.state == PORT_ACTIVE &&
	       wanted.lid == port->info.lid && wanted.m_key == port->m_key;
}

static void report_new_lid(const struct phase_run *run, const struct device_port *port)
{
	uint16_t lid = intent_port(run->intent, port)->lid;

	if (!port_is_external(port) && port->info.lid && port->info.lid != lid &&
	    port_is_live(port) && run->intent->may_write)
		events_emit(run->subnet->events,
			    (struct event){ .kind = "lid_changed",
					    .priority = LOG_WARNING,
					    .at = port_place(port) },
			    "%s is given LID %u: it had %u, which another manager or a tool set, "
			    "or which the options rule out",
			    device_port_label(port).text, lid, port->info.lid);
}

static bool next(const struct phase_run *run, struct device *device, uint32_t step,
		 struct mad_request *request)
{
	struct device_port *port = &device->ports[step];

	if ((!step && !device_is_switch(device)) || !paths_reach(run->subnet, port))
		return false;
	if (settings_refresh(run->subnet, port, request))
		return true;
	if (switch_physically(run, port, request))
		return true;
	if (must_be_silenced(run->intent, port)) {
		settings_write(run, port, PORT_DOWN, request);
		return true;
	}
	if (port_is_external(port) ? !port->peer : !intent_port(run->intent, port)->lid)
		return false;
	if (fdr10_next(run, port, request))
		return true;
	if (can_wait_for_arming(run->intent, port) || settings_are_in_place(run->intent, port))
		return false;
	if (!device->progress.requests)
		report_new_lid(run, port);
	settings_write(run, port, 0, request);
	return true;
}

static void reply(const struct phase_run *run, const struct mad_request *request, int result,
		  const uint8_t *data)
{
	settings_note_reply(run, request, result, data);
	fdr10_note_reply(run, request, result, data);
}

const struct phase settings_phase = { phase_step_per_port, next, reply };
