#include "sm/subnet/observe.h"

#include "base/alloc.h"

/* Far above any device, and low enough that a wrong PartitionCap costs little. */
enum { MAX_PKEYS = 4096 };

unsigned int port_pkey_capacity(const struct device_port *port)
{
	const struct device *device = port->device;

	return MIN(MAX_PKEYS, port_is_external(port) ? device->switch_info.enforcement_cap :
						       device->info.partition_cap);
}

static void report_drift(struct subnet *subnet, const struct device_port *port, const char *what)
{
	events_emit(
		subnet->events,
		(struct event){ .kind = "drift", .priority = LOG_WARNING, .at = port_place(port) },
		"the %s of %s was changed by someone else; checking it", what,
		device_port_label(port).text);
}

static void observe_link_down(struct subnet *subnet, struct device_port *port)
{
	subnet_unlink(subnet, port);
	port->mute = port->needs_probe = false;
	port->quarantine = QUARANTINE_NONE;
	port->disputes = 0;
}

static void observe_link_trained(struct device_port *port, bool was_up)
{
	struct device_port *peer = port->peer;

	port_forget(port);
	port->needs_probe = true;
	port->mute = false;
	port->backoff.attempts = 0;
	device_look_again(port->device);
	if (!peer || !was_up)
		return;
	port->bounced = true;
	/* A switch that has restarted sends no trap, but has lost its LID. */
	port_read_again(port_end(port));
	if (!port_is_external(peer))
		port_forget(peer);
	if (peer->info.state > PORT_INIT && port_is_external(peer))
		device_note_change(peer->device);
}

static void observe_state(struct subnet *subnet, struct device_port *port, uint8_t was)
{
	uint8_t state = port->info.state;

	if (!port->number)
		return;
	if (state <= PORT_DOWN)
		observe_link_down(subnet, port);
	else if (!was)
		port->needs_probe = port->needs_probe || !port->peer;
	else if (was == PORT_DOWN || (state == PORT_INIT && was != PORT_INIT))
		observe_link_trained(port, was != PORT_DOWN);
}

static void observe_key(struct device_port *port, const struct mad_request *request)
{
	uint64_t sent = wire_get64(request->mad + SMP_M_KEY_AT);

	/* At protection level 1, a wrong key is answered with zeros. So is the right key, if it is
	 * 0. */
	if (port->info.m_key || !port->info.m_key_protection) {
		port->m_key = port->info.m_key;
		port->key_unsure = port->key_guess_lost = false;
		port->key_guess = 0;
	} else if (sent) {
		port->key_unsure = true;
	} else if (port->key_guess_lost) {
		port->key_unsure = true;
		port->key_guess_lost = false;
	}
}

static void observe_port_info(struct subnet *subnet, struct device_port *port,
			      const struct mad_request *request, const uint8_t *data)
{
	struct mad_header header = mad_header_decode(request->mad);
	struct port_info before = port->info;

	memcpy(port->raw_info, data, SMP_DATA_BYTES);
	port_info_decode(&port->info, data);
	port->read_in_pass = subnet->pass;
	observe_state(subnet, port, before.state);
	if (!port_is_external(port)) {
		observe_key(port, request);
		/* A switch loses its LID only by a restart, or to another manager. */
		if (header.method == UMAD_METHOD_GET && !port->number && before.lid &&
		    before.lid != port->info.lid)
			device_forget(subnet, port->device);
		if (header.method == UMAD_METHOD_GET && !port->number && before.physical_state &&
		    port->info.sm_lid && port->info.sm_lid != before.sm_lid &&
		    port->info.sm_lid != subnet->local->info.lid)
			subnet->overwritten = true;
		if (header.method == UMAD_METHOD_GET && port->number && port->device->claimed &&
		    port != subnet->local && port->info.state == PORT_ACTIVE && before.sm_lid &&
		    before.sm_lid == subnet->local->info.lid && port->info.sm_lid != before.sm_lid)
			report_drift(subnet, port, "MasterSMLID");
		port->read_extended = header.modifier & PORT_INFO_EXTENDED_SPEEDS;
	}
	port->stale = false;
}

static void observe_switch_info(struct subnet *subnet, struct device *device, uint8_t method,
				const uint8_t *data)
{
	struct switch_info *info = &device->switch_info;
	uint16_t lft_top = info->lft_top;

	switch_info_decode(info, data);
	/* It has restarted, and a Set has hidden that it lost its LID; or someone else wrote. */
	if (method == UMAD_METHOD_GET && device->lft_blocks && !device->top_unsure &&
	    info->lft_top != lft_top) {
		device_forget(subnet, device);
		device_note_change(device);
	}
	device->switch_info_stale = device->top_unsure = false;
	if (method != UMAD_METHOD_GET || !device->programmed_cold)
		return;
	device->programmed_cold = false;
	if (!info->port_state_change)
		return;
	/* It may have restarted while its tables were being written. */
	device->lft_complete = false;
	device_note_change(device);
	for (uint32_t block = 0; block < device->lft_blocks; block++)
		device->lft_states[block] = BLOCK_UNKNOWN;
	DEVICE_FOR_EACH_PORT(port, device) {
		port->pkey_blocks_read = 0;
		port->vl_tables = 0;
	}
}

static void observe_lft(struct subnet *subnet, struct device *device, uint32_t block,
			uint8_t method, const uint8_t *data)
{
	device_reserve_lft(device, block + 1);
	uint8_t *entries = device->lft + (size_t)block * LFT_BLOCK_LIDS;

	if (method == UMAD_METHOD_GET && device->lft_states[block] == BLOCK_DOUBTED &&
	    memcmp(entries, data, LFT_BLOCK_LIDS) != 0)
		report_drift(subnet, &device->ports[0], "forwarding table");
	memcpy(entries, data, LFT_BLOCK_LIDS);
	device->lft_states[block] = BLOCK_KNOWN;
}

static void observe_pkeys(struct subnet *subnet, struct device_port *port, unsigned int block,
			  uint8_t method, const uint8_t *data)
{
	unsigned int capacity = port_pkey_capacity(port), first = block * PKEY_BLOCK_KEYS;
	bool differs = false;

	if (block > port->pkey_blocks_read || first >= capacity)
		return;
	if (!port->pkeys)
		port->pkeys = xcalloc(capacity, sizeof(*port->pkeys));
	for (unsigned int slot = first; slot < MIN(capacity, first + PKEY_BLOCK_KEYS); slot++) {
		uint16_t key = wire_get16(data + 2 * (size_t)(slot - first));

		differs = differs || key != port->pkeys[slot];
		port->pkeys[slot] = key;
	}
	port->pkey_blocks_read = (uint8_t)MAX(port->pkey_blocks_read, block + 1);
	if (differs && method == UMAD_METHOD_GET && port->pkeys_safe) {
		port->pkeys_safe = port->device->settled = false;
		report_drift(subnet, port, "P_Key table");
		if (device_is_switch(port->device))
			device_note_change(port->device);
	}
}

void observe_reply(struct subnet *subnet, const struct mad_request *request, const uint8_t *data)
{
	struct mad_header header = mad_header_decode(request->mad);
	struct device_port *port = request->subject;

	switch (header.attribute) {
	case UMAD_SM_ATTR_NODE_DESC:
		subnet->nodes_changed |=
			memcmp(port->device->description, data, NODE_DESCRIPTION_BYTES) != 0;
		memcpy(port->device->description, data, NODE_DESCRIPTION_BYTES);
		port->device->needs_description = false;
		break;
	case UMAD_SM_ATTR_SWITCH_INFO:
		observe_switch_info(subnet, port->device, header.method, data);
		break;
	case UMAD_SM_ATTR_PORT_INFO:
		observe_port_info(subnet, port, request, data);
		break;
	case UMAD_SM_ATTR_LINEAR_FT:
		observe_lft(subnet, port->device, header.modifier, header.method, data);
		break;
	case UMAD_SM_ATTR_PKEY_TABLE:
		observe_pkeys(subnet, port, header.modifier & 0xffff, header.method, data);
		break;
	default:
		break;
	}
}

void observe_failed_set(const struct mad_request *request)
{
	struct mad_header header = mad_header_decode(request->mad);
	struct device_port *port = request->subject;

	if (header.attribute == UMAD_SM_ATTR_PORT_INFO) {
		port->stale = true;
	} else if (header.attribute == UMAD_SM_ATTR_SWITCH_INFO) {
		port->device->switch_info_stale = port->device->top_unsure = true;
	} else if (header.attribute == UMAD_SM_ATTR_PKEY_TABLE) {
		port->pkey_blocks_read = 0;
		port->pkeys_safe = false;
	} else if (header.attribute == UMAD_SM_ATTR_LINEAR_FT &&
		   header.modifier < port->device->lft_blocks) {
		port->device->lft_states[header.modifier] = BLOCK_UNKNOWN;
	}
}
