#include "sm/subnet/subnet.h"

#include "base/alloc.h"
#include "sm/subnet/paths.h"

enum link_speed port_speed(const struct device_port *port)
{
	const struct device_port *end = port_is_external(port) ? &port->device->ports[0] : port;
	bool extended = port_can(port, PORT_CAP_EXTENDED_SPEEDS);
	bool extended2 = port_can(port, PORT_CAP_MASK2) &&
			 end->info.capabilities2 & PORT_CAP2_EXTENDED_SPEEDS2;
	enum link_speed speed = link_speed_from_codes(port->info.speed_active,
						      extended ? port->info.speed_ext_active : 0,
						      extended2 ? port->info.speed_ext2_active : 0);

	return speed == SPEED_QDR && port->fdr10.active ? SPEED_FDR10 : speed;
}

bool device_is_live(const struct device *device)
{
	for (unsigned int number = 1; number <= device->info.port_count; number++) {
		const struct device_port *port = &device->ports[number];

		/* An Armed port becomes Active with the first packet that it gets. */
		if (port->info.state == PORT_ACTIVE ||
		    (port->info.state == PORT_ARMED && port->peer &&
		     port->peer->info.state == PORT_ACTIVE))
			return true;
	}
	return false;
}

bool port_is_live(const struct device_port *port)
{
	return port->number ? port->info.state == PORT_ACTIVE : device_is_live(port->device);
}

struct port_label device_port_label(const struct device_port *port)
{
	return port_label((const char *)port->device->description, port->device->guid,
			  port->number);
}

static void free_device(struct device *device)
{
	DEVICE_FOR_EACH_PORT(port, device)
		free(port->pkeys);
	free(device->lft);
	free(device->lft_states);
	free(device);
}

void subnet_clear(struct subnet *subnet)
{
	HASH_FREE_ALL(subnet->devices, free_device);
	subnet->local = NULL;
	subnet->overwritten = false;
	subnet->switch_count = subnet->port_count = 0;
}

struct device *subnet_find(const struct subnet *subnet, uint64_t guid)
{
	struct device *device;

	HASH_FIND_GUID(subnet->devices, &guid, device);
	return device;
}

struct device_port *subnet_find_port(const struct subnet *subnet, struct event_place place)
{
	struct device *device = subnet_find(subnet, place.node_guid);

	return device && place.port <= device->info.port_count ? &device->ports[place.port] : NULL;
}

struct device_port *subnet_port_at(const struct subnet *subnet, const struct topology *topology,
				   uint32_t port)
{
	return &subnet_find(subnet, topology_node_of(topology, port)->guid)
			->ports[topology->ports[port].number];
}

struct device *subnet_add(struct subnet *subnet, const struct node_info *info)
{
	unsigned int ports = info->port_count + 1U;
	bool is_switch = info->type == NODE_SWITCH;

	if (HASH_COUNT(subnet->devices) == TOPOLOGY_MAX_NODES ||
	    subnet->switch_count + is_switch > TOPOLOGY_MAX_SWITCHES ||
	    subnet->port_count + ports >= TOPOLOGY_MAX_PORTS)
		return NULL;
	struct device *device = xcalloc(1, sizeof(*device) + ports * sizeof(device->ports[0]));

	device->guid = info->node_guid;
	device->info = *info;
	for (unsigned int number = 0; number < ports; number++) {
		device->ports[number].device = device;
		device->ports[number].number = (uint8_t)number;
	}
	device_forget(subnet, device);
	HASH_ADD_GUID(subnet->devices, guid, device);
	subnet->switch_count += is_switch;
	subnet->port_count += ports;
	return device;
}

void subnet_link(struct subnet *subnet, struct device_port *near, struct device_port *far)
{
	subnet->nodes_changed |= !port_is_external(near) || !port_is_external(far);
	near->peer = far;
	far->peer = near;
	near->confirmed = far->confirmed = false;
	near->idle_rounds = far->idle_rounds = 0;
	near->device->settled = far->device->settled = false;
	far->mute = false;
	far->quarantine = QUARANTINE_NONE;
	paths_note_link(subnet, near);
}

void subnet_unlink(struct subnet *subnet, struct device_port *port)
{
	struct device_port *peer = port->peer;

	if (!peer)
		return;
	bool is_trunk = port_is_external(port) && port_is_external(peer);

	port->peer = peer->peer = NULL;
	port->confirmed = peer->confirmed = false;
	port->device->settled = false;
	subnet->nodes_changed |= !is_trunk;
	subnet->paths_stale |= !is_trunk || port->device->via == peer || peer->device->via == port;
	if (port_is_external(peer) || peer == subnet->local) {
		peer->needs_probe = true;
		peer->device->checks_approach = true;
		port_read_again(peer);
	}
}

bool subnet_drop_unreachable(struct subnet *subnet)
{
	struct device *device, *following;
	bool reopened = false;

	paths_refresh(subnet);
	HASH_ITER(hh, subnet->devices, device, following) {
		if (device->reachable)
			continue;
		DEVICE_FOR_EACH_PORT(port, device) {
			struct device_port *peer = port->peer;

			if (!peer)
				continue;
			peer->peer = NULL;
			if (!peer->device->reachable || !port_is_external(peer))
				continue;
			peer->needs_probe = reopened = true;
			device_look_again(peer->device);
		}
		subnet->nodes_changed = true;
		subnet->switch_count -= device_is_switch(device);
		subnet->port_count -= device->info.port_count + 1U;
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of uthash's head. */
		HASH_DEL(subnet->devices, device);
		free_device(device);
	}
	return reopened;
}

void device_look_again(struct device *device)
{
	device->needs_look = true;
	device->settled = false;
}

void device_note_change(struct device *device)
{
	device->changed = true;
	device_look_again(device);
}

void port_read_again(struct device_port *port)
{
	port->stale = true;
	device_look_again(port->device);
}

static void forget_tables(struct device_port *port)
{
	free(port->pkeys);
	port->pkeys = NULL;
	port->pkey_blocks_read = 0;
	port->pkeys_safe = false;
	port->vl_tables = 0;
	port->accepted_settings = 0;
}

void port_forget(struct device_port *port)
{
	forget_tables(port);
	port->fdr10 = (struct fdr10_state){ 0 };
	port->device->settled = false;
	if (port_is_external(port))
		return;
	/* A kernel that has just started has no memberships, and Linux names its node late. */
	port->needs_rejoin = true;
	port->read_extended = false;
	port->device->needs_description = true;
	port_read_again(port);
}

void device_forget(struct subnet *subnet, struct device *device)
{
	device->epoch = ++subnet->epochs;
	subnet->nodes_changed = true;
	device->lft_blocks = 0;
	device->lft_complete = device->surveyed = false;
	device->switch_info_stale = device_is_switch(device);
	DEVICE_FOR_EACH_PORT(port, device) {
		port_forget(port);
		port->stale = true;
	}
}

void device_doubt(struct device *device)
{
	device->needs_description = true;
	device_note_change(device);
	for (uint32_t block = 0; block < device->lft_blocks; block++)
		device->lft_states[block] = MIN(device->lft_states[block], BLOCK_DOUBTED);
	DEVICE_FOR_EACH_PORT(port, device) {
		port->needs_probe = true;
		port->pkey_blocks_read = 0;
		port->vl_tables = 0;
	}
}

void device_reserve_lft(struct device *device, uint32_t blocks)
{
	uint32_t had = device->lft_blocks;

	if (blocks <= had)
		return;
	device->lft = xreallocarray(device->lft, blocks, LFT_BLOCK_LIDS);
	device->lft_states = xreallocarray(device->lft_states, blocks, 1);
	memset(device->lft + (size_t)had * LFT_BLOCK_LIDS, NO_ROUTE,
	       (size_t)(blocks - had) * LFT_BLOCK_LIDS);
	memset(device->lft_states + had, BLOCK_UNKNOWN, blocks - had);
	device->lft_blocks = blocks;
}
