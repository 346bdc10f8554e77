#include "sm/attributes/port_settings.h"

#include "base/alloc.h"
#include "base/digest.h"
#include "sm/policy/vl_tables.h"

/* What the Enabled fields take, besides masks. */
enum { ALL_WIDTHS = 255, ALL_SPEEDS = 15, NO_EXTENDED_SPEEDS = 30, ALL_EXTENDED_SPEEDS = 31 };

enum { HIGHEST_CODE = 5 };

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
	const struct fabric_keys *keys = keyring_keys(intent->keyring);

	info->lid = intent_port(intent, port)->lid;
	info->lmc = intent_port(intent, port)->lmc;
	info->gid_prefix = options->subnet_prefix;
	info->sm_lid = intent->sm_lid;
	info->sm_sl = tables_path_sl(intent->goal, intent_index(intent, port), intent->sm_lid,
				     (uint8_t)options->sm_sl);
	info->subnet_timeout = (uint8_t)options->subnet_timeout;
	info->m_key = keyring_wanted(intent->keyring, port->guid, port->m_key);
	info->m_key_lease = keys->lease_seconds;
	info->m_key_protection = info->m_key ? keys->protection : 0;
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
	const struct switch_info *can = &port->device->sw.info;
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

	if (port->progress < LINK_PLANNED)
		return info;
	if (!port_is_external(port))
		want_address(intent, port, &info);
	if (!port_has_link(port))
		return info;
	info.neighbor_mtu = settings_mtu(port);
	info.operational_vls = settings_vls(options, port);
	if (options->qos)
		info.vl_high_limit = (uint8_t)vl_options_of(options, intent->topology,
							    intent_index(intent, port))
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

uint64_t settings_digest(const struct port_info *info)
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
	uint64_t want = settings_digest(&wanted), have = settings_digest(&port->info);

	return wanted.lid == port->info.lid && !is_to_rejoin(intent, port) &&
	       (want == have || port->accepted_settings == digest_add(want, have));
}

bool link_parameters_are_in_place(const struct intent *intent, const struct device_port *port)
{
	return (port->info.neighbor_mtu == settings_mtu(port) &&
		port->info.operational_vls == settings_vls(&intent->config->options, port)) ||
	       settings_are_in_place(intent, port);
}

/* In a Set, 0 leaves an Enabled field alone. */
static uint8_t enabled_command(uint8_t wanted, uint8_t enabled, uint8_t supported, uint8_t all)
{
	if (wanted == enabled)
		return 0;
	return wanted == supported ? all : wanted;
}

enum want settings_write(const struct intent *intent, struct device_port *port, uint8_t state,
			 uint8_t physical_state, struct mad_request *request)
{
	const struct port_info *have = &port->info;
	struct port_info info = wanted_info(intent, port);

	request->detail = settings_digest(&info);
	info.state = state;
	info.physical_state = physical_state;
	info.client_reregister = is_to_rejoin(intent, port);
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
	/*
	 * No blind retry: if the first Set arrived, a second has an invalid state or a stale M_Key.
	 */
	request->once =
		state || physical_state || (!port_is_external(port) && info.m_key != port->m_key);
	port_info_encode(&info, request_data(request));
	return WANT_SET;
}
