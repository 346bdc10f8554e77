#include "sim/device/congestion_agent.h"

#include <infiniband/mad.h>
#include <string.h>

#include "base/alloc.h"

enum { CLASS_VERSION = 2, CA_ENTRIES_AT = 4, CA_ENTRY_BYTES = 8, DELAYS_AT = 4, DELAY_BYTES = 2 };

/* The bits of a switch's control map. */
enum { VICTIM_MASK, CREDIT_MASK, THRESHOLD, STARVATION, MARKING_RATE };

struct request {
	struct lab_port *port;
	struct lab_congestion *held;
	uint32_t modifier;
	uint8_t *data;
};

#define GET(data, field) mad_get_field(data, 0, IB_CC_##field##_F)
#define PUT(data, field, value) mad_set_field(data, 0, IB_CC_##field##_F, value)

static unsigned int table_blocks(const struct lab_port *port)
{
	return port->number ? port->node->profile->congestion_blocks : 0;
}

static void get_info(const struct request *request)
{
	PUT(request->data, CONGESTION_INFO_CONTROL_TABLE_CAP, table_blocks(request->port));
}

static uint16_t set_key(const struct request *request)
{
	struct lab_congestion *held = request->held;
	uint8_t *data = request->data;

	held->key = mad_get_field64(data, 0, IB_CC_CONGESTION_KEY_INFO_CC_KEY_F);
	held->key_is_protected = GET(data, CONGESTION_KEY_INFO_CC_KEY_PROTECT_BIT);
	held->lease_s = (uint16_t)GET(data, CONGESTION_KEY_INFO_CC_KEY_LEASE_PERIOD);
	held->violations = (uint16_t)GET(data, CONGESTION_KEY_INFO_CC_KEY_VIOLATIONS);
	return UMAD_STATUS_SUCCESS;
}

static void get_key(const struct request *request)
{
	const struct lab_congestion *held = request->held;
	uint8_t *data = request->data;

	mad_set_field64(data, 0, IB_CC_CONGESTION_KEY_INFO_CC_KEY_F, held->key);
	PUT(data, CONGESTION_KEY_INFO_CC_KEY_PROTECT_BIT, held->key_is_protected);
	PUT(data, CONGESTION_KEY_INFO_CC_KEY_LEASE_PERIOD, held->lease_s);
	PUT(data, CONGESTION_KEY_INFO_CC_KEY_VIOLATIONS, held->violations);
}

/* The bits of ports that the switch lacks are not kept. */
static void take_mask(const struct request *request, enum MAD_FIELDS field, uint8_t *mask)
{
	mad_get_array(request->data, 0, field, mask);
	for (unsigned int port = request->port->node->spec->port_count + 1U;
	     port < 8 * LAB_PORT_MASK_BYTES; port++)
		mask[LAB_PORT_MASK_BYTES - 1 - port / 8] &= (uint8_t) ~(1U << port % 8);
}

static uint16_t set_switch(const struct request *request)
{
	struct lab_congestion *held = request->held;
	uint8_t *data = request->data;
	uint32_t map = GET(data, SWITCH_CONGESTION_SETTING_CONTROL_MAP);

	held->control_map |= map;
	if (map >> VICTIM_MASK & 1)
		take_mask(request, IB_CC_SWITCH_CONGESTION_SETTING_VICTIM_MASK_F,
			  held->victim_mask);
	if (map >> CREDIT_MASK & 1)
		take_mask(request, IB_CC_SWITCH_CONGESTION_SETTING_CREDIT_MASK_F,
			  held->credit_mask);
	if (map >> THRESHOLD & 1) {
		held->threshold = (uint8_t)GET(data, SWITCH_CONGESTION_SETTING_THRESHOLD);
		held->packet_size = (uint8_t)GET(data, SWITCH_CONGESTION_SETTING_PACKET_SIZE);
	}
	if (map >> STARVATION & 1) {
		held->starvation_threshold =
			(uint8_t)GET(data, SWITCH_CONGESTION_SETTING_CS_THRESHOLD);
		held->return_delay = (uint16_t)GET(data, SWITCH_CONGESTION_SETTING_CS_RETURN_DELAY);
	}
	if (map >> MARKING_RATE & 1)
		held->marking_rate = (uint16_t)GET(data, SWITCH_CONGESTION_SETTING_MARKING_RATE);
	return UMAD_STATUS_SUCCESS;
}

static void get_switch(const struct request *request)
{
	struct lab_congestion *held = request->held;
	uint8_t *data = request->data;

	PUT(data, SWITCH_CONGESTION_SETTING_CONTROL_MAP, held->control_map);
	mad_set_array(data, 0, IB_CC_SWITCH_CONGESTION_SETTING_VICTIM_MASK_F, held->victim_mask);
	mad_set_array(data, 0, IB_CC_SWITCH_CONGESTION_SETTING_CREDIT_MASK_F, held->credit_mask);
	PUT(data, SWITCH_CONGESTION_SETTING_THRESHOLD, held->threshold);
	PUT(data, SWITCH_CONGESTION_SETTING_PACKET_SIZE, held->packet_size);
	PUT(data, SWITCH_CONGESTION_SETTING_CS_THRESHOLD, held->starvation_threshold);
	PUT(data, SWITCH_CONGESTION_SETTING_CS_RETURN_DELAY, held->return_delay);
	PUT(data, SWITCH_CONGESTION_SETTING_MARKING_RATE, held->marking_rate);
}

static uint16_t set_ca(const struct request *request)
{
	struct lab_congestion *held = request->held;
	uint32_t map = GET(request->data, CA_CONGESTION_SETTING_CONTROL_MAP);

	held->control_map |= map;
	held->throttles_by_sl = GET(request->data, CA_CONGESTION_SETTING_PORT_CONTROL) & 1;
	for (size_t sl = 0; sl < SL_COUNT; sl++) {
		uint8_t *entry = request->data + CA_ENTRIES_AT + sl * CA_ENTRY_BYTES;

		if (map >> sl & 1)
			held->sls[sl] = (struct lab_congestion_sl){
				(uint16_t)GET(entry, CA_CONGESTION_ENTRY_CCTI_TIMER),
				(uint8_t)GET(entry, CA_CONGESTION_ENTRY_CCTI_INCREASE),
				(uint8_t)GET(entry, CA_CONGESTION_ENTRY_TRIGGER_THRESHOLD),
				(uint8_t)GET(entry, CA_CONGESTION_ENTRY_CCTI_MIN),
			};
	}
	return UMAD_STATUS_SUCCESS;
}

static void get_ca(const struct request *request)
{
	const struct lab_congestion *held = request->held;

	PUT(request->data, CA_CONGESTION_SETTING_PORT_CONTROL, held->throttles_by_sl);
	PUT(request->data, CA_CONGESTION_SETTING_CONTROL_MAP, held->control_map);
	for (size_t sl = 0; sl < SL_COUNT; sl++) {
		uint8_t *entry = request->data + CA_ENTRIES_AT + sl * CA_ENTRY_BYTES;

		PUT(entry, CA_CONGESTION_ENTRY_CCTI_TIMER, held->sls[sl].timer);
		PUT(entry, CA_CONGESTION_ENTRY_CCTI_INCREASE, held->sls[sl].increase);
		PUT(entry, CA_CONGESTION_ENTRY_TRIGGER_THRESHOLD, held->sls[sl].trigger_threshold);
		PUT(entry, CA_CONGESTION_ENTRY_CCTI_MIN, held->sls[sl].least_index);
	}
}

static struct lab_congestion_delay *block_of(const struct request *request)
{
	return &request->held->delays[(size_t)request->modifier * LAB_CCT_BLOCK_ENTRIES];
}

static uint16_t set_table(const struct request *request)
{
	uint32_t highest = GET(request->data, CONGESTION_CONTROL_TABLE_CCTI_LIMIT);

	if (highest >= table_blocks(request->port) * LAB_CCT_BLOCK_ENTRIES) {
		record_breach(request->port, RULE_TABLE_TOP,
			      "was given CCTI_Limit %u, beyond its table", highest);
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	}
	request->held->highest_index = (uint16_t)highest;
	for (size_t i = 0; i < LAB_CCT_BLOCK_ENTRIES; i++) {
		uint8_t *entry = request->data + DELAYS_AT + i * DELAY_BYTES;

		block_of(request)[i] = (struct lab_congestion_delay){
			(uint8_t)GET(entry, CONGESTION_CONTROL_TABLE_ENTRY_CCT_SHIFT),
			(uint16_t)GET(entry, CONGESTION_CONTROL_TABLE_ENTRY_CCT_MULTIPLIER),
		};
	}
	return UMAD_STATUS_SUCCESS;
}

static void get_table(const struct request *request)
{
	PUT(request->data, CONGESTION_CONTROL_TABLE_CCTI_LIMIT, request->held->highest_index);
	for (size_t i = 0; i < LAB_CCT_BLOCK_ENTRIES; i++) {
		uint8_t *entry = request->data + DELAYS_AT + i * DELAY_BYTES;

		PUT(entry, CONGESTION_CONTROL_TABLE_ENTRY_CCT_SHIFT, block_of(request)[i].shift);
		PUT(entry, CONGESTION_CONTROL_TABLE_ENTRY_CCT_MULTIPLIER,
		    block_of(request)[i].multiplier);
	}
}

static const struct attribute {
	uint16_t id;
	uint8_t node_type; /* 0 for switches and adapters */
	void (*get)(const struct request *request);
	uint16_t (*set)(const struct request *request);
} attributes[] = {
	{ IB_CC_ATTR_CONGESTION_INFO, 0, get_info, NULL },
	{ IB_CC_ATTR_CONGESTION_KEY_INFO, 0, get_key, set_key },
	{ IB_CC_ATTR_SWITCH_CONGESTION_SETTING, NODE_SWITCH, get_switch, set_switch },
	{ IB_CC_ATTR_CA_CONGESTION_SETTING, NODE_CA, get_ca, set_ca },
	{ IB_CC_ATTR_CONGESTION_CONTROL_TABLE, NODE_CA, get_table, set_table },
};

/* NULL if the node lacks it. */
static const struct attribute *find_attribute(const struct lab_node *node, uint16_t id)
{
	if (!node->profile->congestion_blocks || node->spec->type == NODE_ROUTER)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		if (attributes[i].id == id &&
		    (!attributes[i].node_type || attributes[i].node_type == node->spec->type))
			return &attributes[i];
	return NULL;
}

static uint16_t execute(const struct request *request, const struct mad_header *header)
{
	const struct attribute *attribute = find_attribute(request->port->node, header->attribute);
	bool is_set = header->method == UMAD_METHOD_SET;

	if (header->base_version != UMAD_BASE_VERSION || header->class_version != CLASS_VERSION) {
		record_breach(request->port, RULE_VERSION,
			      "got congestion control of class version %u", header->class_version);
		return UMAD_STATUS_BAD_VERSION;
	}
	if (!is_set && header->method != UMAD_METHOD_GET)
		return UMAD_STATUS_METHOD_NOT_SUPPORTED;
	if (!attribute || (is_set && !attribute->set)) {
		if (is_set)
			record_breach(request->port, RULE_UNSUPPORTED,
				      "has no congestion attribute 0x%x to set", header->attribute);
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	}
	if (header->modifier >= (attribute->get == get_table ? table_blocks(request->port) : 1)) {
		record_breach(request->port, RULE_MODIFIER,
			      "has no block %u of congestion attribute 0x%x", header->modifier,
			      header->attribute);
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	}

	uint16_t status = is_set ? attribute->set(request) : UMAD_STATUS_SUCCESS;

	memset(request->data, 0, IB_CC_DATA_SZ);
	attribute->get(request);
	return status;
}

/* A wrong key starts the lease. If no right one follows before it runs out, protection ends. */
static bool accepts_key(struct lab_congestion *held, uint64_t key, bool is_get, uint64_t now_us)
{
	if (held->lease_ends_us && held->lease_ends_us <= now_us)
		held->key_is_protected = false;
	if (!held->key || key == held->key) {
		held->lease_ends_us = 0;
		return true;
	}
	if (is_get && !held->key_is_protected)
		return true;
	if (held->violations < UINT16_MAX)
		held->violations++;
	if (held->lease_s && !held->lease_ends_us)
		held->lease_ends_us = now_us + SECONDS(held->lease_s);
	return false;
}

void congestion_agent_serve(struct packet *packet)
{
	struct mad_header header = mad_header_decode(packet->mad);
	struct lab_port *port = port_owner(packet->port);

	if (port->node->mute)
		return;
	if (!port->congestion)
		port->congestion = xcalloc(1, sizeof(*port->congestion));
	if (!accepts_key(port->congestion, mad_get_field64(packet->mad, 0, IB_CC_CCKEY_F),
			 header.method == UMAD_METHOD_GET, loop_now_us(port->node->lab->loop)))
		return;
	header.status = execute(&(struct request){ port, port->congestion, header.modifier,
						   packet->mad + IB_CC_DATA_OFFS },
				&header);
	header.method = UMAD_METHOD_GET_RESP;
	mad_header_encode(&header, packet->mad);
	packet_send_back(packet);
}
