/* The SMA's PortInfo. A Set has no component mask, so every field is checked, by its own rule. */
#include "sim/device/sma.h"

#include "base/alloc.h"
#include "sim/device/device.h"

enum {
	ALL_WIDTHS = 255,
	ALL_SPEEDS = 15,
	NO_EXTENDED_SPEEDS = 30,
	ALL_EXTENDED_SPEEDS = 31,
	ALL_EXTENDED_SPEEDS2 = 7,
	/* In MlnxExtPortInfo. */
	FDR10_SUPPORTED_AT = 7,
	FDR10_ENABLED_AT = 11,
	FDR10_ACTIVE_AT = 15,
};

struct port_set {
	struct sma_request *request;
	struct lab_port *port;
	struct port_info asked, next;
};

#define REFUSE(set, rule, ...) sma_refuse((set)->request, (set)->port, rule, __VA_ARGS__)

static bool is_unicast(unsigned int lid)
{
	return lid && lid <= LID_UNICAST_TOP;
}

static void take_addresses(struct port_set *set)
{
	const struct port_info *asked = &set->asked;
	struct port_info *next = &set->next;

	if (!is_unicast(asked->lid) || asked->lid % (1U << asked->lmc) ||
	    (asked->lmc && port_is_base_port0(set->port))) {
		REFUSE(set, RULE_LID, "LID %u with LMC %u", asked->lid, asked->lmc);
	} else {
		next->lid = asked->lid;
		next->lmc = asked->lmc;
	}
	if (!is_unicast(asked->sm_lid))
		REFUSE(set, RULE_LID, "MasterSMLID %u", asked->sm_lid);
	else
		next->sm_lid = asked->sm_lid;
	if (asked->client_reregister && !(next->capabilities & PORT_CAP_CLIENT_REREGISTER))
		REFUSE(set, RULE_UNSUPPORTED, "ClientReregister without its capability");
	else
		next->client_reregister = asked->client_reregister;
	next->sm_sl = asked->sm_sl;
	next->gid_prefix = asked->gid_prefix;
	next->subnet_timeout = asked->subnet_timeout;
}

static void take_keys(struct port_set *set)
{
	const struct port_info *asked = &set->asked;
	struct port_info *next = &set->next;

	next->m_key = asked->m_key;
	next->m_key_lease = asked->m_key_lease;
	next->m_key_protection = asked->m_key_protection;
	if (!asked->m_key_violations)
		next->m_key_violations = 0;
	if (!asked->p_key_violations)
		next->p_key_violations = 0;
	if (!asked->q_key_violations)
		next->q_key_violations = 0;
}

static void take_enabled(struct port_set *set, const char *name, uint8_t *enabled, uint8_t asked,
			 uint8_t supported, uint8_t all)
{
	if (asked == all)
		*enabled = supported;
	else if (asked & ~supported)
		REFUSE(set, RULE_LINK_PARAMETER, "%s %u, where %u is supported", name, asked,
		       supported);
	else if (asked)
		*enabled = asked;
}

static void take_rates(struct port_set *set)
{
	const struct port_info *asked = &set->asked;
	struct port_info *next = &set->next;

	take_enabled(set, "LinkWidthEnabled", &next->width_enabled, asked->width_enabled,
		     next->width_supported, ALL_WIDTHS);
	take_enabled(set, "LinkSpeedEnabled", &next->speed_enabled, asked->speed_enabled,
		     next->speed_supported, ALL_SPEEDS);
	if (!(port_owner(set->port)->info.capabilities & PORT_CAP_EXTENDED_SPEEDS))
		return;
	if (set->request->node->profile->hides_extended_speeds &&
	    !(set->request->header.modifier & PORT_INFO_EXTENDED_SPEEDS)) {
		record_breach(set->port, RULE_EXTENDED_SPEEDS,
			      "ignored the extended speeds of a Set(PortInfo) without bit 31");
		return;
	}
	if (asked->speed_ext_enabled == NO_EXTENDED_SPEEDS)
		next->speed_ext_enabled = 0;
	else
		take_enabled(set, "LinkSpeedExtEnabled", &next->speed_ext_enabled,
			     asked->speed_ext_enabled, next->speed_ext_supported,
			     ALL_EXTENDED_SPEEDS);
	if (next->speed_ext2_supported)
		take_enabled(set, "LinkSpeedExt2Enabled", &next->speed_ext2_enabled,
			     asked->speed_ext2_enabled, next->speed_ext2_supported,
			     ALL_EXTENDED_SPEEDS2);
}

static void take_link_parameters(struct port_set *set)
{
	const struct port_info *asked = &set->asked;
	struct port_info *next = &set->next;

	if (!asked->neighbor_mtu || asked->neighbor_mtu > next->mtu_cap)
		REFUSE(set, RULE_LINK_PARAMETER, "NeighborMTU %u, where MTUCap is %u",
		       asked->neighbor_mtu, next->mtu_cap);
	else
		next->neighbor_mtu = asked->neighbor_mtu;
	if (asked->operational_vls > next->vl_cap)
		REFUSE(set, RULE_LINK_PARAMETER, "OperationalVLs %u, where VLCap is %u",
		       asked->operational_vls, next->vl_cap);
	else if (asked->operational_vls)
		next->operational_vls = asked->operational_vls;
	if (asked->link_down_default > PHYSICAL_POLLING)
		REFUSE(set, RULE_PHYSICAL_STATE, "LinkDownDefaultState %u",
		       asked->link_down_default);
	else if (asked->link_down_default)
		next->link_down_default = asked->link_down_default;
	next->vl_high_limit = asked->vl_high_limit;
	next->physical_error_limit = asked->physical_error_limit;
	next->overrun_limit = asked->overrun_limit;
	if (set->request->node->spec->type == NODE_ROUTER)
		next->hoq_life = asked->hoq_life;
}

static void take_switch_parameters(struct port_set *set)
{
	const struct port_info *asked = &set->asked;
	struct port_info *next = &set->next;

	/* Hardware accepts 0 in these, and then discards any packet that has to wait. */
	if (!asked->hoq_life || !asked->vl_stall_count)
		record_breach(set->port, RULE_LIFETIME, "was given HOQLife %u and VLStallCount %u",
			      asked->hoq_life, asked->vl_stall_count);
	next->hoq_life = asked->hoq_life;
	next->vl_stall_count = asked->vl_stall_count;
	if ((asked->enforce_inbound || asked->enforce_outbound) && !port_pkey_slots(set->port)) {
		REFUSE(set, RULE_LINK_PARAMETER, "partition enforcement without a P_Key table");
		return;
	}
	next->enforce_inbound = asked->enforce_inbound;
	next->enforce_outbound = asked->enforce_outbound;
}

static const char *state_name(unsigned int state)
{
	static const char *const names[] = { "no state", "Down", "Init", "Armed", "Active" };

	return state < ARRAY_SIZE(names) ? names[state] : "an unknown state";
}

/* A change of MTU or VLs may retrain a link, so both ends must have them before either is armed. */
static void check_arming(const struct port_set *set)
{
	const struct lab_port *port = set->port, *peer = port->cable;
	const struct port_info *next = &set->next;

	if (!peer || port->fell_unseen || peer->fell_unseen)
		return;
	if (next->neighbor_mtu != port->info.neighbor_mtu ||
	    next->operational_vls != port->info.operational_vls)
		record_breach(port, RULE_LINK_MISMATCH,
			      "was given another MTU or VL count by the Set that armed it");
	else if (next->neighbor_mtu != peer->info.neighbor_mtu ||
		 next->operational_vls != peer->info.operational_vls)
		record_breach(port, RULE_LINK_MISMATCH,
			      "was armed with MTU code %u and VL code %u; its peer has %u and %u",
			      next->neighbor_mtu, next->operational_vls, peer->info.neighbor_mtu,
			      peer->info.operational_vls);
}

static void check_activation(const struct port_set *set)
{
	const struct lab_port *port = set->port, *peer = port->cable;
	const struct lab_port *delivery = port->number ? peer : port;

	if (peer && (set->next.neighbor_mtu != peer->info.neighbor_mtu ||
		     set->next.operational_vls != peer->info.operational_vls))
		record_breach(
			port, RULE_LINK_MISMATCH,
			"became Active with MTU code %u and VL code %u; its peer has %u and %u",
			set->next.neighbor_mtu, set->next.operational_vls, peer->info.neighbor_mtu,
			peer->info.operational_vls);
	if (!port_is_external(port) && delivery && node_is_switch(delivery->node) &&
	    switch_route(delivery->node, set->next.lid) != delivery->number)
		record_breach(port, RULE_NO_ROUTE, "became Active before its switch routed LID %u",
			      set->next.lid);
}

static bool is_refusal_excused(const struct port_set *set)
{
	const struct lab_port *port = set->port;

	if (set->asked.state != PORT_ARMED && set->asked.state != PORT_ACTIVE)
		return false;
	return port->state_changed_unaided || port->last_state_tid == set->request->header.tid ||
	       (port->cable && port->cable->state_changed_unaided);
}

static void take_state(struct port_set *set)
{
	const struct lab_port *peer = set->port->cable;
	unsigned int state = set->asked.state, present = set->port->info.state;
	bool follows = (state == PORT_ARMED || state == PORT_ACTIVE) && state == present + 1;

	if (follows && (state == PORT_ARMED || !peer || peer->info.state >= PORT_ARMED))
		set->next.state = (uint8_t)state;
	else if (is_refusal_excused(set))
		set->request->status = UMAD_STATUS_INVALID_ATTR_VALUE;
	else if (follows)
		REFUSE(set, RULE_PORT_STATE, "Active before the other end is Armed");
	else
		REFUSE(set, RULE_PORT_STATE, "%s cannot follow %s", state_name(state),
		       state_name(present));
}

/* Returns whether the link is to go down. */
static bool take_states(struct port_set *set)
{
	unsigned int state = set->asked.state, physical = set->asked.physical_state;

	if (physical > PHYSICAL_DISABLED || (physical && (state > PORT_DOWN || !set->port->number)))
		REFUSE(set, RULE_PHYSICAL_STATE, "physical state %u with %s", physical,
		       state_name(state));
	else if (state && port_is_base_port0(set->port))
		REFUSE(set, RULE_PORT_STATE, "a base port 0 has no state to set");
	else if (state > PORT_DOWN)
		take_state(set);
	else
		return state || physical;
	return false;
}

static void store(struct port_set *set)
{
	struct lab_port *port = set->port;
	const struct port_info *next = &set->next;
	unsigned int events = PORT_EVENT_OTHER;

	if (next->state != port->info.state) {
		if (next->state == PORT_ARMED)
			check_arming(set);
		if (next->state == PORT_ACTIVE)
			check_activation(set);
		port->state_changed_unaided = false;
		port->last_state_tid = set->request->header.tid;
		events |= PORT_EVENT_STATE;
	}
	if (next->lid != port->info.lid || next->gid_prefix != port->info.gid_prefix)
		events |= PORT_EVENT_LID;
	if (next->sm_lid != port->info.sm_lid || next->sm_sl != port->info.sm_sl)
		events |= PORT_EVENT_SM;
	if (next->client_reregister)
		events |= PORT_EVENT_REREGISTER;
	port->info = *next;
	port->info.client_reregister = 0;
	device_announce(port, events);
}

/* Returns what the reply is to show. */
static struct port_info set_port_info(struct sma_request *request, struct lab_port *port)
{
	struct port_set set = { .request = request, .port = port, .next = port->info };

	port_info_decode(&set.asked, request->data);
	if (port_is_external(port)) {
		take_switch_parameters(&set);
	} else {
		take_addresses(&set);
		take_keys(&set);
	}
	if (!port_is_base_port0(port)) {
		take_rates(&set);
		take_link_parameters(&set);
	}

	bool goes_down = take_states(&set);

	if (!sma_may_store(request))
		return port->info;
	store(&set);
	if (goes_down) {
		request->port_to_drop = port;
		request->physical_state = set.asked.physical_state;
		set.next.state = PORT_DOWN;
		if (set.asked.physical_state)
			set.next.physical_state = set.asked.physical_state;
	}
	return set.next;
}

static bool is_sibling_set(struct sma_request *request, const struct lab_port *port)
{
	if (!request->is_set || node_is_switch(request->node) || port == request->arrival)
		return false;
	sma_refuse(request, port, RULE_SIBLING_PORT, "it came through port %u",
		   request->arrival->number);
	if (request->node->profile->ignores_sibling_sets)
		request->status = UMAD_STATUS_SUCCESS;
	return true;
}

void sma_port_info(struct sma_request *request)
{
	const struct lab_port *owner = port_owner(request->arrival);
	bool extended = request->header.modifier & PORT_INFO_EXTENDED_SPEEDS;

	if (extended && !(owner->info.capabilities & PORT_CAP_EXTENDED_SPEEDS)) {
		sma_refuse(request, owner, RULE_EXTENDED_SPEEDS, "bit 31 without extended speeds");
		return;
	}

	struct lab_port *port =
		sma_find_port(request, request->header.modifier & ~PORT_INFO_EXTENDED_SPEEDS);

	if (!port)
		return;

	struct port_info shown = request->is_set && !is_sibling_set(request, port) ?
					 set_port_info(request, port) :
					 port->info;

	port->fell_unseen = false;
	shown.local_port = request->arrival->number;
	if (!request->knows_m_key && owner->info.m_key_protection)
		shown.m_key = 0;
	if (!extended && request->node->profile->hides_extended_speeds) {
		shown.speed_ext_active = shown.speed_ext_enabled = shown.speed_ext_supported = 0;
		shown.speed_ext2_active = shown.speed_ext2_enabled = shown.speed_ext2_supported = 0;
	}
	port_info_encode(&shown, request->reply);
}

void sma_vendor_port_info(struct sma_request *request)
{
	struct lab_port *port = sma_find_port(request, request->header.modifier);

	if (!port)
		return;

	bool supported = port->top_speed == SPEED_FDR10;

	if (request->is_set && !is_sibling_set(request, port))
		port->fdr10_enabled = supported && request->data[FDR10_ENABLED_AT] & 1;
	request->reply[FDR10_SUPPORTED_AT] = supported;
	request->reply[FDR10_ENABLED_AT] = port->fdr10_enabled;
	request->reply[FDR10_ACTIVE_AT] = port->speed == SPEED_FDR10;
}
