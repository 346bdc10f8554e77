#include "sim/device/sma.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "sim/device/device.h"
#include "sim/device/links.h"
#include "sim/device/traps.h"

enum { PROTECTION_DROPS_GETS = 2, MELLANOX = 0x0002c9, ONLY_BIT_1 = 2 };

/* How often a device that may lose the reply to a Down does so. */
#define DOWN_OVERTAKES_REPLY 0.05

static const char *attribute_name(const struct sma_request *request)
{
	const char *name = smp_attribute_name(request->header.attribute);

	return name ? name : "an unknown attribute";
}

void sma_refuse(struct sma_request *request, const struct lab_port *port, enum lab_rule rule,
		const char *format, ...)
{
	char reason[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	request->status = UMAD_STATUS_INVALID_ATTR_VALUE;
	record_breach(port, rule, "refused %s(%s): %s", request->is_set ? "Set" : "Get",
		      attribute_name(request), reason);
}

void sma_unsupported(struct sma_request *request)
{
	request->status = UMAD_STATUS_ATTR_NOT_SUPPORTED;
	if (request->is_set)
		record_breach(port_owner(request->arrival), RULE_UNSUPPORTED,
			      "does not support Set(%s)", attribute_name(request));
}

struct lab_port *sma_find_port(struct sma_request *request, uint32_t number)
{
	if (number > request->node->spec->port_count) {
		sma_refuse(request, port_owner(request->arrival), RULE_MODIFIER,
			   "there is no port %" PRIu32, number);
		return NULL;
	}
	return number ? &request->node->ports[number] : port_owner(request->arrival);
}

bool sma_may_store(const struct sma_request *request)
{
	return request->is_set &&
	       (!request->status || request->node->profile->applies_part_of_bad_set);
}

static void node_description(struct sma_request *request)
{
	memcpy(request->reply, request->node->description, NODE_DESCRIPTION_BYTES);
}

static void node_info(struct sma_request *request)
{
	const struct lab_node *node = request->node;
	struct node_info info = {
		.system_guid = node->identity->system_guid,
		.node_guid = node->identity->guid,
		.port_guid = port_guid(request->arrival, 0),
		.vendor_id = node->quirks & QUIRKS_OF_FORWARDING ? MELLANOX : node->spec->vendor_id,
		.partition_cap = (uint16_t)port_pkey_slots(port_owner(request->arrival)),
		.device_id = node->spec->device_id,
		.base_version = UMAD_BASE_VERSION,
		.class_version = 1,
		.type = node->spec->type,
		.port_count = node->spec->port_count,
		.local_port = request->arrival->number,
	};

	node_info_encode(&info, request->reply);
}

static void take_mft_top(struct sma_request *request, struct switch_info *next, uint16_t top)
{
	const struct lab_port *port = &request->node->ports[0];

	if (!(port->info.capabilities & PORT_CAP_MFT_TOP) || top == next->mft_top)
		return;
	if (request->node->profile->refuses_mft_top)
		request->status = UMAD_STATUS_INVALID_ATTR_VALUE;
	else if (top && (top < LID_UNICAST_TOP || top > LID_UNICAST_TOP + next->mft_cap))
		sma_refuse(request, port, RULE_TABLE_TOP, "MulticastFDBTop %#x with %u entries",
			   top, next->mft_cap);
	else
		next->mft_top = top;
}

static void set_switch_info(struct sma_request *request)
{
	struct switch_info next = request->node->switch_info, asked;

	switch_info_decode(&asked, request->data);
	if (asked.lft_top >= next.lft_cap)
		sma_refuse(request, &request->node->ports[0], RULE_TABLE_TOP,
			   "LinearFDBTop %u with %u entries", asked.lft_top, next.lft_cap);
	else
		next.lft_top = asked.lft_top;
	take_mft_top(request, &next, asked.mft_top);
	next.default_port = asked.default_port;
	next.default_multicast_port = asked.default_multicast_port;
	next.default_multicast_other_port = asked.default_multicast_other_port;
	next.life_time = asked.life_time;
	if (asked.port_state_change)
		next.port_state_change = 0;
	if (sma_may_store(request))
		request->node->switch_info = next;
}

static void switch_info(struct sma_request *request)
{
	const struct lab *lab = request->node->lab;
	struct lab_switch_info_access access = {
		.node = request->node->index,
		.sender = request->sender,
		.set = request->is_set ? request->data : NULL,
		.had_change = request->node->switch_info.port_state_change,
	};

	if (request->is_set)
		set_switch_info(request);
	if (lab->observe_switch_info)
		lab->observe_switch_info(lab->switch_info_observer, &access);

	struct switch_info shown = request->node->switch_info;

	if (request->node->quirks & QUIRK_SL2VL_BIT_1)
		shown.optimized_sl2vl = ONLY_BIT_1;
	switch_info_encode(&shown, request->reply);
}

static const struct attribute {
	uint16_t id;
	void (*serve)(struct sma_request *request);
	enum { READ_ONLY, WRITABLE, SWITCH_ONLY } access;
} attributes[] = {
	{ UMAD_SM_ATTR_LINEAR_FT, sma_linear_table, SWITCH_ONLY },
	{ UMAD_SM_ATTR_PORT_INFO, sma_port_info, WRITABLE },
	{ UMAD_SM_ATTR_NODE_INFO, node_info, READ_ONLY },
	{ UMAD_SM_ATTR_NODE_DESC, node_description, READ_ONLY },
	{ UMAD_SM_ATTR_SWITCH_INFO, switch_info, SWITCH_ONLY },
	{ UMAD_SM_ATTR_PKEY_TABLE, sma_pkey_table, WRITABLE },
	{ UMAD_SM_ATTR_SLVL_TABLE, sma_sl2vl_table, WRITABLE },
	{ UMAD_SM_ATTR_VL_ARB_TABLE, sma_vlarb_table, WRITABLE },
	{ UMAD_SM_ATTR_MCAST_FT, sma_multicast_table, SWITCH_ONLY },
	{ UMAD_SM_ATTR_GUID_INFO, sma_guid_info, WRITABLE },
	{ UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, sma_vendor_port_info, WRITABLE },
	{ 0xff17, sma_general_info, READ_ONLY },
	{ 0xff20, sma_adaptive_routing_info, READ_ONLY },
	{ 0xff10, sma_private_lft_info, READ_ONLY },
	{ 0xff91, sma_extended_node_info, READ_ONLY },
	{ 0xffb0, sma_virtualization_info, WRITABLE },
	{ 0xffb1, sma_vport_info, WRITABLE },
	{ 0xffb2, sma_vnode_info, READ_ONLY },
	{ 0xffb3, sma_vport_state, READ_ONLY },
	{ 0xffb4, sma_vnode_description, READ_ONLY },
	{ 0xffb6, sma_vport_pkey_table, WRITABLE },
};

static const struct attribute *find_attribute(const struct sma_request *request)
{
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		if (attributes[i].id != request->header.attribute)
			continue;
		if (attributes[i].access == READ_ONLY && request->is_set)
			return NULL;
		if (attributes[i].access == SWITCH_ONLY && !node_is_switch(request->node))
			return NULL;
		return &attributes[i];
	}
	return NULL;
}

static void execute(struct sma_request *request)
{
	const struct mad_header *header = &request->header;
	const struct attribute *attribute = find_attribute(request);

	if (header->base_version != UMAD_BASE_VERSION || header->class_version != 1) {
		request->status = UMAD_STATUS_BAD_VERSION;
		record_breach(port_owner(request->arrival), RULE_VERSION,
			      "refused base version %u, class version %u", header->base_version,
			      header->class_version);
	} else if (!request->is_set && header->method != UMAD_METHOD_GET) {
		request->status = UMAD_STATUS_METHOD_NOT_SUPPORTED;
		record_breach(port_owner(request->arrival), RULE_UNSUPPORTED,
			      "does not support method %#x", header->method);
	} else if (!attribute) {
		sma_unsupported(request);
	} else {
		attribute->serve(request);
	}
}

static void end_lease(void *data)
{
	struct lab_port *port = *(struct lab_port **)data;

	port->lease = NULL;
	port->info.m_key_protection = 0;
}

static bool passes_m_key_check(struct sma_request *request, const struct packet *packet)
{
	struct lab_port *port = port_owner(request->arrival);
	struct port_info *info = &port->info;

	request->knows_m_key =
		!info->m_key || info->m_key == wire_get64(packet->mad + SMP_M_KEY_AT);
	if (request->knows_m_key) {
		lab_cancel(&port->lease);
		return true;
	}
	if (request->header.method == UMAD_METHOD_GET &&
	    info->m_key_protection < PROTECTION_DROPS_GETS)
		return true;
	if (info->m_key_violations < UINT16_MAX)
		info->m_key_violations++;
	if (info->m_key_lease && !port->lease)
		port->lease = lab_defer(port->node->lab, SECONDS(info->m_key_lease), end_lease,
					&port, sizeof(port));
	record_breach(port, RULE_M_KEY, "dropped method %#x of %s for its M_Key",
		      request->header.method, attribute_name(request));
	trap_bad_m_key(port, packet);
	return false;
}

static bool is_reply_lost(const struct sma_request *request, const struct packet *packet)
{
	struct lab *lab = request->node->lab;

	if (!request->is_set || !packet->hops)
		return false;
	if (request->port_to_drop && (request->port_to_drop == request->arrival ||
				      request->port_to_drop == request->arrival->cable)) {
		if (request->physical_state)
			return true;
		if (request->node->profile->may_lose_reply_to_down &&
		    lab_chance(lab, DOWN_OVERTAKES_REPLY))
			return true;
	}
	if (!lab_chance(lab, packet_noise(packet)->reply_loss))
		return false;
	lab->record.lost++;
	return true;
}

static void report_set(const struct sma_request *request)
{
	const struct lab *lab = request->node->lab;
	struct lab_set set = {
		.node = request->node->index,
		.sender = request->sender,
		.attribute = request->header.attribute,
		.modifier = request->header.modifier,
		.status = request->status,
	};

	if (lab->observe)
		lab->observe(lab->observer, &set);
}

static void answer(struct sma_request *request, struct packet *packet)
{
	memcpy(request->data, request->reply, SMP_DATA_BYTES);
	memset(request->reply, 0, SMP_DATA_BYTES);
	execute(request);
	if (!request->stays_silent && !is_reply_lost(request, packet)) {
		if (request->node->reply_delay_us)
			packet->time_us =
				MAX(packet->time_us, loop_now_us(request->node->lab->loop)) +
				request->node->reply_delay_us;
		smp_make_response(packet->mad, request->status);
		packet_send_back(packet);
	}
	if (request->port_to_drop)
		link_command_down(request->port_to_drop, request->physical_state);
	if (request->is_set)
		report_set(request);
}

void sma_serve(struct packet *packet)
{
	struct sma_request request = {
		.node = packet->port->node,
		.arrival = packet->port,
		.sender = packet->source->index,
		.header = mad_header_decode(packet->mad),
		.is_set = packet_method(packet) == UMAD_METHOD_SET,
		.reply = packet->mad + SMP_DATA_AT,
	};

	if (request.node->mute || !passes_m_key_check(&request, packet))
		return;
	if (request.header.method == UMAD_METHOD_TRAP_REPRESS) {
		/* A standby manager sends traps of its own. */
		if (!trap_repress(port_owner(request.arrival), request.header.tid) &&
		    !packet->from_driver)
			packet_lab(packet)->pass_to_kernel(packet);
	} else if (lab_chance(request.node->lab, packet_noise(packet)->busy)) {
		smp_make_response(packet->mad, UMAD_STATUS_BUSY);
		packet_send_back(packet);
	} else {
		answer(&request, packet);
	}
}
