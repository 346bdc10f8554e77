/*
 * NVIDIA's attributes for virtual ports. The bytes are put here without the codecs of mad/, so that
 * a mistake in either shows. A Get with a wrong modifier breaks no rule: that is how a manager
 * finds out how modifiers are packed.
 */
#include <string.h>

#include "sim/device/device.h"
#include "sim/device/sma.h"
#include "sim/device/vports.h"

#define BIT(number) (1U << (number))

enum { PKEYS_PER_BLOCK = 32, STATES_PER_BLOCK = 128, VPORT_GUIDS = 8, VPORT_CAPABILITIES = 0x0009 };

static unsigned int quirks_of(const struct sma_request *request)
{
	return request->node->vport_quirks;
}

static bool is_served(struct sma_request *request)
{
	if (!port_can_virtualize(request->arrival))
		sma_unsupported(request);
	return !request->status;
}

/* With is_excused, a Set breaks no rule: the function may have been there a moment ago. */
static void refuse_modifier(struct sma_request *request, bool is_excused)
{
	request->status = UMAD_STATUS_INVALID_ATTR_VALUE;
	if (request->is_set && !is_excused)
		sma_refuse(request, request->arrival, RULE_MODIFIER, "modifier %#x selects nothing",
			   request->header.modifier);
}

/* The function that the modifier selects, the physical port for index 0, or NULL. */
static struct lab_port *find_vport(struct sma_request *request, bool has_index_low, uint16_t *block)
{
	struct lab_port *port = request->arrival;
	uint16_t high = (uint16_t)(request->header.modifier >> 16);
	uint16_t low = (uint16_t)request->header.modifier;

	if (!is_served(request))
		return NULL;
	has_index_low |= (quirks_of(request) & VPORT_QUIRK_INDEX_LOW) != 0;

	unsigned int index = has_index_low ? low : high;

	*block = has_index_low ? high : low;
	if (quirks_of(request) & VPORT_QUIRK_INDEX_IGNORED)
		index = 0;
	if (port_is_virtualized(port) && (!index || port_vport(port, index)))
		return index ? port_vport(port, index) : port;
	refuse_modifier(request, port->virtualization &&
					 (!index || index < port->virtualization->function_count));
	return NULL;
}

static void announce_reregistration(struct lab_port *port)
{
	device_announce(port, PORT_EVENT_REREGISTER);
	for (unsigned int index = port_top_vport(port); index; index--)
		if (port_vport(port, index))
			device_announce(port_vport(port, index), PORT_EVENT_REREGISTER);
}

static void set_virtualization_info(struct sma_request *request)
{
	struct lab_virtualization *virtualization = port_virtualization(request->arrival);
	bool has_change_bit = request->data[4] & BIT(5);

	if (quirks_of(request) & VPORT_QUIRK_CLEARED_BY_ZERO)
		virtualization->state_changed = has_change_bit;
	else if (has_change_bit && !(quirks_of(request) & VPORT_QUIRK_NEVER_CLEARED))
		virtualization->state_changed = false;
	vports_set_enabled(request->arrival, request->data[4] & BIT(7));
	if (request->data[4] & BIT(6) && virtualization->is_enabled)
		announce_reregistration(request->arrival);
}

void sma_virtualization_info(struct sma_request *request)
{
	const struct lab_port *port = request->arrival;

	if (!is_served(request))
		return;
	if (request->is_set)
		set_virtualization_info(request);
	wire_put16(request->reply, LAB_VPORT_CAPACITY);
	if (!port_is_virtualized(port))
		return;
	wire_put16(request->reply + 2, (uint16_t)port_top_vport(port));
	request->reply[4] = BIT(7) | (port->virtualization->state_changed ? BIT(5) : 0);
}

static uint8_t *state_of(struct lab_port *port)
{
	return port->vport ? &port->info.state : &port->virtualization->host_state;
}

void sma_vport_state(struct sma_request *request)
{
	struct lab_port *port = request->arrival;

	if (!is_served(request))
		return;
	if (request->header.modifier >= LAB_VPORT_CAPACITY / STATES_PER_BLOCK) {
		refuse_modifier(request, false);
		return;
	}
	for (unsigned int i = 0; i < STATES_PER_BLOCK; i++) {
		unsigned int index = request->header.modifier * STATES_PER_BLOCK + i;
		struct lab_port *vport = index ? port_vport(port, index) : port;
		unsigned int state =
			port_is_virtualized(port) && vport ? *state_of(vport) : PORT_DOWN;

		request->reply[i / 2] |= (uint8_t)(i % 2 ? state : state << 4);
	}
}

static bool takes_lid(struct sma_request *request, const struct lab_port *vport, uint16_t lid)
{
	if (!vport->vport || vport->vport->shares_lid || lid == vport->info.lid)
		return false;
	if (quirks_of(request) & VPORT_QUIRK_FIXED_LID)
		request->status = UMAD_STATUS_INVALID_ATTR_VALUE;
	else if (lid > LID_UNICAST_TOP || port_has_lid(request->arrival, lid))
		sma_refuse(request, request->arrival, RULE_LID, "VPortLID %#x", lid);
	return !request->status;
}

/*
 * Whether a Set may change the state. A valid state that cannot follow the present one is refused
 * but breaks no rule: the manager cannot know of a change just now, nor of a quirk.
 */
static bool takes_state(struct sma_request *request, struct lab_port *vport, uint8_t state)
{
	uint8_t present = *state_of(vport);
	bool needs_arming = quirks_of(request) & VPORT_QUIRK_NEEDS_ARMING;
	bool is_stuck = !vport->vport && quirks_of(request) & VPORT_QUIRK_STUCK_HOST;
	uint8_t next = present == PORT_INIT && needs_arming ? PORT_ARMED : PORT_ACTIVE;

	if (!state)
		return false;
	if (state != PORT_ARMED && state != PORT_ACTIVE)
		sma_refuse(request, request->arrival, RULE_PORT_STATE, "VPortState %u", state);
	else if (is_stuck || state != next || present == PORT_DOWN || present == PORT_ACTIVE)
		request->status = UMAD_STATUS_INVALID_ATTR_VALUE;
	return !request->status;
}

static void check_activation(const struct lab_port *function)
{
	const struct lab_port *port = function->vport->physical, *facing = port->cable;

	if (!function->info.lid)
		record_breach(port, RULE_LID, "had virtual port %u activated without a LID",
			      function->vport->index);
	else if (facing && node_is_switch(facing->node) &&
		 switch_route(facing->node, function->info.lid) != facing->number)
		record_breach(port, RULE_NO_ROUTE,
			      "had virtual port %u activated before its switch routed LID %u",
			      function->vport->index, function->info.lid);
}

static void set_vport_info(struct sma_request *request, struct lab_port *vport)
{
	uint16_t lid = wire_get16(request->data + 8);
	uint8_t state = request->data[0] >> 4;
	unsigned int events = request->data[0] & BIT(3) ? PORT_EVENT_REREGISTER : 0;
	bool changes_lid = takes_lid(request, vport, lid);
	bool changes_state = takes_state(request, vport, state);

	if (request->status)
		return;
	if (changes_lid)
		vport->info.lid = lid;
	if (changes_state)
		*state_of(vport) = state;
	if (changes_state && vport->vport && state == PORT_ACTIVE)
		check_activation(vport);
	device_announce(vport, events | (changes_lid ? PORT_EVENT_LID : 0) |
				       (changes_state ? PORT_EVENT_STATE : 0) | PORT_EVENT_OTHER);
}

void sma_vport_info(struct sma_request *request)
{
	uint16_t unused;
	struct lab_port *vport = find_vport(request, false, &unused);

	if (!vport)
		return;
	if (request->is_set)
		set_vport_info(request, vport);

	bool needs_lid = vport->vport && !vport->vport->shares_lid;

	request->reply[0] = (uint8_t)(*state_of(vport) << 4 | (needs_lid ? BIT(2) : 0));
	request->reply[1] = VPORT_GUIDS;
	wire_put16(request->reply + 2, VPORT_CAPABILITIES);
	wire_put16(request->reply + 8, needs_lid ? vport->info.lid : 0);
	wire_put64(request->reply + 12, port_guid(vport, 0));
}

void sma_vnode_info(struct sma_request *request)
{
	uint16_t unused;
	const struct lab_port *vport = find_vport(request, false, &unused);

	if (!vport)
		return;
	wire_put16(request->reply, (uint16_t)port_pkey_slots(vport));
	request->reply[2] = request->reply[3] = 1;
	wire_put64(request->reply + 4, port_node_guid(vport));
}

void sma_vnode_description(struct sma_request *request)
{
	uint16_t unused;
	const struct lab_port *vport = find_vport(request, false, &unused);

	if (vport)
		memcpy(request->reply, port_description(vport), NODE_DESCRIPTION_BYTES);
}

void sma_vport_pkey_table(struct sma_request *request)
{
	uint16_t block;
	struct lab_port *vport =
		find_vport(request, quirks_of(request) & VPORT_QUIRK_PKEY_INDEX_LOW, &block);

	if (!vport)
		return;

	bool is_short = vport->vport && quirks_of(request) & VPORT_QUIRK_SHORT_PKEY_TABLE;

	if ((unsigned int)block * PKEYS_PER_BLOCK >=
	    (is_short ? PKEYS_PER_BLOCK : port_pkey_slots(vport)))
		refuse_modifier(request, false);
	else
		sma_pkey_block(request,
			       quirks_of(request) & VPORT_QUIRK_ONE_PKEY_TABLE ? request->arrival :
										 vport,
			       block);
}
