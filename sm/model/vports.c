#include "sm/model/vports.h"

#include "base/alloc.h"
#include "conf/partitions.h"

struct vport *vports_next(const struct vports *vports, uint32_t index)
{
	for (; vports && index < vports->index_count; index++)
		if (vports->by_index[index])
			return vports->by_index[index];
	return NULL;
}

void vports_create(struct device_port *port)
{
	port->vports = xcalloc(1, sizeof(*port->vports));
	port->vports->port = port;
}

static const struct subnet_hooks *hooks_of(const struct vports *vports)
{
	return &vports->port->device->subnet->hooks;
}

void vports_note_change(struct vports *vports)
{
	if (vports && hooks_of(vports)->vport_service)
		hooks_of(vports)->vports_changed(hooks_of(vports)->vport_service, vports);
}

static void destroy_each(struct vports *vports)
{
	for (struct vport *vport; (vport = vports_next(vports, 0));) {
		vport->is_forgotten = true;
		vport_destroy(vport);
	}
}

void vports_destroy(struct device_port *port)
{
	struct vports *vports = port->vports;

	if (!vports)
		return;
	destroy_each(vports);
	if (hooks_of(vports)->vport_service)
		hooks_of(vports)->vports_freed(hooks_of(vports)->vport_service, vports);
	free(vports->by_index);
	free(vports);
	port->vports = NULL;
}

void vports_forget(struct vports *vports)
{
	if (!vports)
		return;
	destroy_each(vports);
	vports->info = (struct virtualization_info){ 0 };
	vports->refusals = vports->host_pkey_refusals = 0;
	vports->endangers_host = vports->needs_rejoin = vports->keeps_unknown_routes = false;
	vports_note_change(vports);
}

void vports_read_again(struct vports *vports, bool with_details)
{
	struct device_port *port = vports->port;

	block_invalidate(port, ATTRIBUTE_VIRTUALIZATION, 0);
	for (uint32_t number = blocks_reserved(port, ATTRIBUTE_VPORT_STATES); number--;)
		block_invalidate(port, ATTRIBUTE_VPORT_STATES, number);
	FOR_EACH_FUNCTION(vport, with_details ? vports : NULL) {
		block_invalidate(port, ATTRIBUTE_VPORT_INFO, vport->index);
		block_invalidate(port, ATTRIBUTE_VNODE_DESCRIPTION, vport->index);
	}
}

struct vport *vport_create(struct vports *vports, uint16_t index, uint8_t state)
{
	struct device_port *port = vports->port;
	struct vport *vport = xcalloc(1, sizeof(*vport));

	if (index >= vports->index_count)
		vports->by_index = xreallocarray(vports->by_index, index + 1U, sizeof(vport));
	while (vports->index_count <= index)
		vports->by_index[vports->index_count++] = NULL;
	vports->by_index[index] = vport;
	vport->all = vports;
	vport->index = index;
	vport->listed_state = state;
	vport->was_found_active = state == PORT_ACTIVE;
	vport->pkeys = xcalloc(port_pkey_capacity(port), sizeof(*vport->pkeys));
	port->device->subnet->function_count += index > 0;
	block_invalidate(port, ATTRIBUTE_VPORT_INFO, index);
	block_invalidate(port, ATTRIBUTE_VNODE_INFO, index);
	block_invalidate(port, ATTRIBUTE_VNODE_DESCRIPTION, index);
	block_invalidate(port, ATTRIBUTE_VPORT_PKEYS,
			 (index + 1U) * vports_pkey_stride(vports) - 1);
	vport_read_pkeys_again(vport);
	return vport;
}

void vport_destroy(struct vport *vport)
{
	struct vports *vports = vport->all;

	vports->by_index[vport->index] = NULL;
	vports->port->device->subnet->function_count -= vport->index > 0;
	if (vports->trial == TRIAL_UNDER_WAY &&
	    (!vport->index || vport->index == vports->trial_index))
		vports->trial = TRIAL_NOT_MADE;
	if (hooks_of(vports)->vport_service)
		hooks_of(vports)->vport_freed(hooks_of(vports)->vport_service, vport);
	free(vport->pkeys);
	free(vport);
}

struct vport *subnet_find_vport(const struct subnet *subnet, uint64_t guid)
{
	struct vport *vport;

	HASH_FIND_GUID(subnet->accepted_vports, &guid, vport);
	return vport;
}

static uint32_t blocks_for(unsigned int keys)
{
	return (keys + PKEY_BLOCK_KEYS - 1) / PKEY_BLOCK_KEYS;
}

uint32_t vports_pkey_stride(const struct vports *vports)
{
	return blocks_for(port_pkey_capacity(vports->port)) + 1;
}

unsigned int vport_pkey_capacity(const struct vport *vport)
{
	unsigned int physical = port_pkey_capacity(vport->all->port);

	return vport->index ? MIN(vport->node.pkey_capacity, physical) : physical;
}

void vport_read_pkeys_again(struct vport *vport)
{
	uint32_t stride = vports_pkey_stride(vport->all);

	vport->pkeys_in_place = false;
	for (uint32_t block = 0; block + 1 < stride; block++)
		block_invalidate(vport->all->port, ATTRIBUTE_VPORT_PKEYS,
				 vport->index * stride + block);
}

void vport_confirm(struct vport *vport)
{
	if (!vport->index || vport->info.state == PORT_ACTIVE)
		return;
	block_invalidate(vport->all->port, ATTRIBUTE_VPORT_INFO, vport->index);
	if (vport->pkeys_in_place)
		vport_read_pkeys_again(vport);
}

bool vport_pkeys_are_known(const struct vport *vport)
{
	const struct device_port *port = vport->all->port;
	uint32_t stride = vports_pkey_stride(vport->all), first = vport->index * stride;

	return blocks_first_unknown(port, ATTRIBUTE_VPORT_PKEYS, first) >=
		       first + blocks_for(vport_pkey_capacity(vport)) &&
	       block_is_known(port, ATTRIBUTE_VPORT_PKEYS, first + stride - 1);
}

bool vports_keys_are_in_place(const struct vports *vports)
{
	FOR_EACH_FUNCTION(vport, vports)
		if (vport->is_served && !vport->pkeys_in_place)
			return false;
	return true;
}

/* The reading of a virtual port ends at the first check that it fails. */
static bool is_read(const struct vport *vport)
{
	const struct device_port *port = vport->all->port;

	if (!block_is_known(port, ATTRIBUTE_VPORT_INFO, vport->index))
		return false;
	return vport->failed_checks ||
	       ((!vport->index || block_is_known(port, ATTRIBUTE_VNODE_INFO, vport->index)) &&
		vport_pkeys_are_known(vport));
}

uint32_t vports_state_blocks(const struct vports *vports)
{
	return vports_are_enabled(vports) ? vports_top_index(vports) / VPORT_STATES_PER_BLOCK + 1 :
					    0;
}

bool vports_are_read(const struct vports *vports)
{
	if (!vports_are_enabled(vports))
		return true;
	if (!blocks_are_known(vports->port, ATTRIBUTE_VPORT_STATES, vports_state_blocks(vports)))
		return false;
	for (uint32_t index = 0; index < vports->index_count; index++)
		if (vports->by_index[index] && !is_read(vports->by_index[index]))
			return false;
	return true;
}

bool vport_first_pkeys_are_empty(const struct vport *vport)
{
	for (unsigned int slot = MIN(vport_pkey_capacity(vport), PKEY_BLOCK_KEYS); slot--;)
		if (vport->pkeys[slot] & PKEY_BASE_MASK)
			return false;
	return true;
}

/*
 * If the adapter swaps the halves of the modifier, a function's first block appears as a later
 * block of the host's table.
 */
static bool looks_swapped(const struct vport *vport)
{
	const struct vport *host = vports_at(vport->all, 0);

	if (!host || !vport_first_pkeys_are_empty(vport))
		return false;
	for (unsigned int slot = PKEY_BLOCK_KEYS; slot < vport_pkey_capacity(host); slot++)
		if ((host->pkeys[slot] & PKEY_BASE_MASK) == PKEY_DEFAULT)
			return true;
	return false;
}

bool vport_is_proven(const struct vport *vport)
{
	return vport->info.state && !vport->failed_checks && vport->all->checks_indices &&
	       vport->all->trial != TRIAL_FAILED && !looks_swapped(vport);
}

bool vport_is_running(const struct vport *vport)
{
	if (vport->info.state != PORT_ACTIVE)
		return false;
	if (vport->info.needs_lid)
		return vport->info.lid;
	for (unsigned int slot = vport_pkey_capacity(vport); slot--;)
		if (vport->pkeys[slot] & PKEY_BASE_MASK && vport->pkeys[slot] != PKEY_DEFAULT)
			return true;
	return false;
}

bool vports_have_unknown_functions(const struct vports *vports)
{
	FOR_EACH_FUNCTION(vport, vports)
		if (vport->listed_state == PORT_ACTIVE && vport->verdict == VPORT_UNJUDGED &&
		    !vport_is_proven(vport))
			return true;
	return vports_are_enabled(vports) && vports->info.top_index > VPORT_MAX_INDEX;
}

uint16_t vport_lid(const struct vport *vport)
{
	const struct vport *owner =
		vport->info.needs_lid ? vport : vports_at(vport->all, vport->info.lid_index);

	return owner && owner->index && owner->info.needs_lid ? owner->lid :
								vport->all->port->info.lid;
}
