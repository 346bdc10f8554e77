#include "sim/device/device.h"

#include <string.h>

#include "base/alloc.h"
#include "mad/sa.h"
#include "sim/device/rates.h"
#include "sim/device/vports.h"

enum {
	DEFAULT_LIFETIME = 18,
	DEFAULT_STALL_COUNT = 7,
	DEFAULT_ERROR_LIMIT = 8,
	DEFAULT_RESPONSE_TIME = 16,
	DEFAULT_VLARB_WEIGHT = 4,
};

static void reset_end_port(struct lab_port *port)
{
	const struct device_profile *profile = port->node->profile;
	struct port_info *info = &port->info;

	info->gid_prefix = LINK_LOCAL_PREFIX;
	info->response_time = DEFAULT_RESPONSE_TIME;
	info->capabilities = profile->capabilities;
	info->capabilities2 = rates_capabilities2(port);
	if (port->number) {
		info->capabilities &= ~(uint32_t)PORT_CAP_MFT_TOP;
		info->guid_cap = profile->adapter_guids;
		return;
	}
	info->capabilities &= ~(uint32_t)PORT_CAP_CLIENT_REREGISTER;
	info->guid_cap = 1;
	info->physical_state = PHYSICAL_LINK_UP;
	if (port_is_base_port0(port))
		info->state = profile->base_port0_reads_down ? PORT_DOWN : PORT_ACTIVE;
	else
		info->state = PORT_INIT;
}

static void reset_port(struct lab_port *port)
{
	const struct device_profile *profile = port->node->profile;
	bool on_switch = node_is_switch(port->node);
	uint8_t mtu = on_switch ? profile->switch_mtu : profile->adapter_mtu;
	uint8_t vls = on_switch ? profile->switch_vls : profile->adapter_vls;
	uint8_t vlarb_entries = port_is_base_port0(port) ? 0 : profile->vlarb_entries;

	port->info = (struct port_info){
		.state = PORT_DOWN,
		.physical_state = PHYSICAL_POLLING,
		.link_down_default = PHYSICAL_POLLING,
		.mtu_cap = mtu,
		.neighbor_mtu = mtu,
		.vl_cap = vls,
		.operational_vls = vls,
		.vlarb_high_cap = vlarb_entries,
		.vlarb_low_cap = vlarb_entries,
		.physical_error_limit = DEFAULT_ERROR_LIMIT,
		.overrun_limit = DEFAULT_ERROR_LIMIT,
	};
	memset(port->counters, 0, sizeof(port->counters));
	rates_reset(port);
	if (port_is_external(port) || port->node->spec->type == NODE_ROUTER) {
		port->info.hoq_life = DEFAULT_LIFETIME;
		port->info.vl_stall_count = DEFAULT_STALL_COUNT;
	}
	if (!port_is_external(port))
		reset_end_port(port);
	if (port->virtualization)
		vports_reset(port);
}

static void reset_switch(struct lab_node *node)
{
	const struct device_profile *profile = node->profile;

	node->switch_info = (struct switch_info){
		.lft_cap = profile->lft_entries,
		.mft_cap = profile->mft_entries,
		.mft_top = profile->starts_with_closed_mft ? LID_UNICAST_TOP : 0,
		.enforcement_cap = profile->enforcement_pkeys,
		.enforces_inbound = profile->enforcement_pkeys > 0,
		.enforces_outbound = profile->enforcement_pkeys > 0,
		.life_time = DEFAULT_LIFETIME,
		.optimized_sl2vl = profile->optimized_sl2vl,
		.enhanced_port0 = node->spec->enhanced_port0,
	};
}

void device_reset(struct lab_node *node)
{
	device_free_tables(node);
	for (unsigned int number = !node_is_switch(node); number <= node->spec->port_count;
	     number++)
		reset_port(&node->ports[number]);
	if (node_is_switch(node))
		reset_switch(node);
}

void device_free_tables(struct lab_node *node)
{
	for (unsigned int number = 0; number <= node->spec->port_count; number++) {
		struct lab_port *port = &node->ports[number];

		free(port->pkeys);
		free(port->guids);
		free(port->sl2vl);
		free(port->vlarb);
		free(port->congestion);
		port->congestion = NULL;
		port->pkeys = NULL;
		port->guids = port->sl2vl = NULL;
		port->vlarb = NULL;
	}
	free(node->lft);
	free(node->mft);
	free(node->hidden_lft);
	node->lft = node->hidden_lft = NULL;
	node->mft = NULL;
	node->lft_length = node->mft_length = node->hidden_lft_length = 0;
}

void device_announce(struct lab_port *port, unsigned int events)
{
	struct port_watch *watch;

	if (port_is_external(port))
		return;
	if (port->virtualization)
		vports_follow_port(port, events);
	LIST_FOREACH(watch, &port->node->watches, link)
		watch->changed(watch, port, events);
}

unsigned int port_pkey_slots(const struct lab_port *port)
{
	const struct device_profile *profile = port->node->profile;

	if (!node_is_switch(port->node))
		return profile->adapter_pkeys;
	return port->number ? profile->enforcement_pkeys : profile->switch_pkeys;
}

uint16_t port_pkey(const struct lab_port *port, unsigned int index)
{
	if (index >= port_pkey_slots(port))
		return 0;
	if (port->pkeys)
		return port->pkeys[index];
	return index ? 0 : PKEY_DEFAULT;
}

uint16_t *port_writable_pkeys(struct lab_port *port)
{
	if (!port->pkeys) {
		port->pkeys = xcalloc(MAX(port_pkey_slots(port), 1), sizeof(*port->pkeys));
		port->pkeys[0] = PKEY_DEFAULT;
	}
	return port->pkeys;
}

uint64_t port_guid(const struct lab_port *port, unsigned int index)
{
	const struct node *identity = port->node->identity;
	const struct port *ports = port->node->lab->topology->ports + identity->first_port;
	unsigned int number = port_owner(port)->number;

	if (port->vport)
		return index ? 0 : port->vport->guid;
	if (index)
		return port->guids && index < port->info.guid_cap ? port->guids[index] : 0;
	if (number <= identity->port_count && ports[number].guid)
		return ports[number].guid;
	return identity->guid + number;
}

void port_put_gid(const struct lab_port *port, unsigned int index, uint8_t *gid)
{
	gid_put(gid, port->info.gid_prefix, port_guid(port, index));
}

uint64_t port_node_guid(const struct lab_port *port)
{
	return port->vport ? port->vport->guid : port->node->identity->guid;
}

const char *port_description(const struct lab_port *port)
{
	return port->vport ? port->vport->description : port->node->description;
}

uint64_t *port_writable_guids(struct lab_port *port)
{
	if (!port->guids)
		port->guids = xcalloc(port->info.guid_cap, sizeof(*port->guids));
	return port->guids;
}

unsigned int port_input_count(const struct lab_port *port)
{
	return node_is_switch(port->node) ? port->node->spec->port_count + 1U : 1;
}

/* SLs start out spread over all the VLs that a port has, whether or not they are operational. */
static uint64_t initial_sl2vl(const struct lab_port *port)
{
	static const uint64_t by_vl_code[] = {
		0, 0, 0x0101010101010101U, 0x0123012301230123U, 0x0123456701234567U,
	};

	return by_vl_code[MIN(port->info.vl_cap, ARRAY_SIZE(by_vl_code) - 1)];
}

uint64_t port_sl2vl(const struct lab_port *output, unsigned int input)
{
	if (!output->sl2vl)
		return initial_sl2vl(output);
	return output->sl2vl[node_is_switch(output->node) ? input : 0];
}

uint64_t *port_writable_sl2vl(struct lab_port *port)
{
	if (!port->sl2vl) {
		port->sl2vl = xcalloc(port_input_count(port), sizeof(*port->sl2vl));
		for (unsigned int input = 0; input < port_input_count(port); input++)
			port->sl2vl[input] = initial_sl2vl(port);
	}
	return port->sl2vl;
}

struct lab_vlarb port_vlarb(const struct lab_port *port)
{
	struct lab_vlarb vlarb = { 0 };
	unsigned int vls = vl_count_from_code(port->info.vl_cap);

	if (port->vlarb)
		return *port->vlarb;
	for (unsigned int vl = 0; vl < MIN(vls, port->info.vlarb_low_cap); vl++)
		vlarb.low[vl] = (struct lab_vlarb_entry){ (uint8_t)vl, DEFAULT_VLARB_WEIGHT };
	return vlarb;
}

struct lab_vlarb *port_writable_vlarb(struct lab_port *port)
{
	if (!port->vlarb) {
		struct lab_vlarb initial = port_vlarb(port);

		port->vlarb = xmemdup(&initial, sizeof(initial));
	}
	return port->vlarb;
}

static uint8_t initial_lft_entry(const struct lab_node *node)
{
	return node->profile->starts_with_zeroed_lft ? 0 : NO_ROUTE;
}

uint8_t switch_lft_entry(const struct lab_node *node, unsigned int lid)
{
	return lid < node->lft_length ? node->lft[lid] : initial_lft_entry(node);
}

uint8_t *switch_writable_lft(struct lab_node *node, unsigned int lid)
{
	if (lid >= node->lft_length) {
		/* All that is below the top will be written; beyond it, grow by a quarter. */
		unsigned int highest = MAX(lid + node->lft_length / 4, node->switch_info.lft_top);
		uint32_t length = (highest / LFT_BLOCK_LIDS + 1) * LFT_BLOCK_LIDS;

		node->lft = xreallocarray(node->lft, length, 1);
		memset(node->lft + node->lft_length, initial_lft_entry(node),
		       length - node->lft_length);
		node->lft_length = length;
	}
	return &node->lft[lid];
}

uint8_t switch_route(const struct lab_node *node, unsigned int lid)
{
	if (node->hidden_lft)
		return lid && lid < node->hidden_lft_length ? node->hidden_lft[lid] : NO_ROUTE;
	return lid && lid <= node->switch_info.lft_top ? switch_lft_entry(node, lid) : NO_ROUTE;
}

unsigned int switch_mft_positions(const struct lab_node *node)
{
	return node->spec->port_count / (unsigned int)MFT_PORTS_PER_MASK + 1;
}

static uint32_t mft_index(const struct lab_node *node, unsigned int mlid, unsigned int position)
{
	return (mlid - LID_MULTICAST_BASE) * switch_mft_positions(node) + position;
}

uint16_t switch_mft_mask(const struct lab_node *node, unsigned int mlid, unsigned int position)
{
	uint32_t index = mft_index(node, mlid, position);

	return index < node->mft_length ? node->mft[index] : 0;
}

uint16_t *switch_writable_mft(struct lab_node *node, unsigned int mlid, unsigned int position)
{
	uint32_t index = mft_index(node, mlid, position);

	if (index >= node->mft_length) {
		uint32_t length = 2 * (index + 1);

		node->mft = xreallocarray(node->mft, length, sizeof(*node->mft));
		memset(node->mft + node->mft_length, 0,
		       (length - node->mft_length) * sizeof(*node->mft));
		node->mft_length = length;
	}
	return &node->mft[index];
}

bool switch_copies_to(const struct lab_node *node, unsigned int mlid, unsigned int number)
{
	const struct switch_info *info = &node->switch_info;

	if (mlid < LID_MULTICAST_BASE || mlid - LID_MULTICAST_BASE >= info->mft_cap ||
	    (info->mft_top && mlid > info->mft_top) || number > node->spec->port_count)
		return false;
	return switch_mft_mask(node, mlid, number / MFT_PORTS_PER_MASK) >>
		       (number % MFT_PORTS_PER_MASK) &
	       1;
}
