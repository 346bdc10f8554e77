#include "sim/device/vports.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "sim/device/datapath.h"
#include "sim/device/device.h"
#include "sim/device/traps.h"

enum { NVIDIA = 0x0002c9, FIRST_HIGH_INDEX = 130 };

bool port_can_virtualize(const struct lab_port *port)
{
	const struct node *spec = port->node->spec;

	return port->node->profile->has_vendor_attributes && spec->type == NODE_CA &&
	       spec->vendor_id == NVIDIA && !spec->is_aggregation && port->number && !port->vport;
}

struct lab_virtualization *port_virtualization(struct lab_port *port)
{
	if (!port->virtualization) {
		port->virtualization = xcalloc(1, sizeof(*port->virtualization));
		port->virtualization->host_state = PORT_DOWN;
		port->virtualization->unused_table.node = port->node;
		port->virtualization->unused_table.number = port->number;
	}
	return port->virtualization;
}

struct lab_port *port_vport(const struct lab_port *port, unsigned int index)
{
	const struct lab_virtualization *virtualization = port->virtualization;

	return virtualization && index < virtualization->function_count ?
		       virtualization->functions[index] :
		       NULL;
}

unsigned int port_top_vport(const struct lab_port *port)
{
	unsigned int top = port->virtualization ? port->virtualization->function_count : 0;

	while (top && !port_vport(port, top))
		top--;
	return top;
}

static void note_state_change(struct lab_port *port)
{
	if (!port->virtualization->is_enabled ||
	    port->node->vport_quirks & VPORT_QUIRK_SILENT_CHANGES)
		return;
	/* The next trap comes only after the manager has acknowledged the last change. */
	if (!port->virtualization->state_changed ||
	    port->node->vport_quirks & VPORT_QUIRK_NEVER_CLEARED)
		trap_vport_state_changed(port);
	port->virtualization->state_changed = true;
}

static uint8_t state_given_link(const struct lab_port *port, uint8_t state)
{
	if (!port->virtualization->is_enabled || port->info.state != PORT_ACTIVE)
		return PORT_DOWN;
	return MAX(state, PORT_INIT);
}

static void follow_port(struct lab_port *function, unsigned int events)
{
	const struct lab_vport *vport = function->vport;
	struct port_info before = function->info, *info = &function->info;

	*info = vport->physical->info;
	info->state =
		vport->is_withdrawn ? PORT_DOWN : state_given_link(vport->physical, before.state);
	info->lid = vport->shares_lid ? info->lid : before.lid;
	info->lmc = 0;
	info->guid_cap = 1;
	info->m_key = 0;
	info->capabilities &= ~(uint32_t)(PORT_CAP_IS_SM | PORT_CAP_TRAPS);
	function->speed = vport->physical->speed;
	events &= PORT_EVENT_SM | PORT_EVENT_OTHER;
	if (info->lid != before.lid || info->gid_prefix != before.gid_prefix)
		events |= PORT_EVENT_LID;
	if (info->state != before.state) {
		events |= PORT_EVENT_STATE;
		note_state_change(vport->physical);
	}
	if (events)
		device_announce(function, events);
}

void vports_follow_port(struct lab_port *port, unsigned int events)
{
	struct lab_virtualization *virtualization = port->virtualization;

	if (port->info.state == PORT_DOWN && port->node->vport_quirks & VPORT_QUIRK_FORGETS_ENABLE)
		virtualization->is_enabled = false;

	uint8_t host_state = state_given_link(port, virtualization->host_state);

	if (host_state != virtualization->host_state)
		note_state_change(port);
	virtualization->host_state = host_state;
	for (unsigned int index = 1; index < virtualization->function_count; index++)
		if (virtualization->functions[index])
			follow_port(virtualization->functions[index], events);
}

unsigned int port_free_vport_index(const struct lab_port *port)
{
	unsigned int index =
		port->node->vport_quirks & VPORT_QUIRK_HIGH_INDICES ? FIRST_HIGH_INDEX : 1;

	while (port_vport(port, index))
		index++;
	return index < LAB_VPORT_CAPACITY ? index : 0;
}

static unsigned int reserve_index(struct lab_port *port)
{
	struct lab_virtualization *virtualization = port_virtualization(port);
	unsigned int index = port_free_vport_index(port);

	if (index >= virtualization->function_count) {
		virtualization->functions = xreallocarray(virtualization->functions, index + 1,
							  sizeof(struct lab_port *));
		while (virtualization->function_count <= index)
			virtualization->functions[virtualization->function_count++] = NULL;
	}
	return index;
}

struct lab_port *port_add_vport(struct lab_port *port, uint64_t guid, bool shares_lid)
{
	struct lab *lab = port->node->lab;
	unsigned int index = reserve_index(port);

	if (!index)
		return NULL;

	struct lab_port *function = xcalloc(1, sizeof(*function));

	function->node = port->node;
	function->number = port->number;
	function->index = lab->topology->port_count + (uint32_t)lab->vport_count;
	function->info.state = PORT_DOWN;
	function->vport = xmalloc(sizeof(*function->vport));
	*function->vport = (struct lab_vport){
		.physical = port, .guid = guid, .index = (uint16_t)index, .shares_lid = shares_lid
	};
	snprintf(function->vport->description, sizeof(function->vport->description), "%.50s VF-%u",
		 port->node->description, index);
	*ARRAY_PUSH(lab->vports, lab->vport_count, lab->vport_capacity) = function;
	port->virtualization->functions[index] = function;
	follow_port(function, 0);
	return function;
}

/* The structure stays until the lab ends, since watches and open files may point to it. */
void vport_withdraw(struct lab_port *function)
{
	struct lab_vport *vport = function->vport;

	vport->physical->virtualization->functions[vport->index] = NULL;
	vport->is_withdrawn = true;
	vport->shares_lid = false;
	function->info.lid = 0;
	follow_port(function, PORT_EVENT_OTHER);
}

static void forget_pkeys(struct lab_port *port)
{
	free(port->pkeys);
	port->pkeys = NULL;
}

void vports_set_enabled(struct lab_port *port, bool is_enabled)
{
	struct lab_virtualization *virtualization = port_virtualization(port);

	if (virtualization->is_enabled == is_enabled)
		return;
	if (port->node->vport_quirks & VPORT_QUIRK_OWN_HOST_PKEYS) {
		struct lab_port *from = is_enabled ? port : &virtualization->unused_table;
		struct lab_port *to = is_enabled ? &virtualization->unused_table : port;

		forget_pkeys(to);
		to->pkeys = from->pkeys;
		from->pkeys = NULL;
	}
	virtualization->is_enabled = is_enabled;
	device_announce(port, PORT_EVENT_STATE | PORT_EVENT_PKEYS);
}

void vports_reset(struct lab_port *port)
{
	struct lab_virtualization *virtualization = port->virtualization;

	virtualization->is_enabled = virtualization->state_changed = false;
	forget_pkeys(&virtualization->unused_table);
	for (unsigned int index = 1; index < virtualization->function_count; index++) {
		if (!virtualization->functions[index])
			continue;
		virtualization->functions[index]->info.lid = 0;
		forget_pkeys(virtualization->functions[index]);
	}
	vports_follow_port(port, 0);
}

void vports_free_all(struct lab *lab)
{
	for (size_t i = 0; i < lab->vport_count; i++) {
		free(lab->vports[i]->pkeys);
		free(lab->vports[i]->vport);
		free(lab->vports[i]);
	}
	free(lab->vports);
	for (uint32_t port = 0; port < lab->topology->port_count; port++) {
		struct lab_virtualization *virtualization = lab->ports[port].virtualization;

		if (!virtualization)
			continue;
		free(virtualization->unused_table.pkeys);
		free(virtualization->functions);
		free(virtualization);
	}
}

static struct lab_port *find_function(const struct lab_port *port, unsigned int lid, uint64_t guid)
{
	unsigned int count = port->virtualization ? port->virtualization->function_count : 0;

	for (unsigned int index = 1; index < count; index++) {
		struct lab_port *function = port->virtualization->functions[index];

		if (function && function->info.state > PORT_DOWN && port_has_lid(function, lid) &&
		    (guid ? function->vport->guid == guid : !function->vport->shares_lid))
			return function;
	}
	return NULL;
}

bool port_takes_lid(const struct lab_port *port, unsigned int lid)
{
	return port_has_lid(port, lid) || find_function(port, lid, 0);
}

struct lab_port *port_addressee(const struct lab_port *port, unsigned int lid, uint64_t guid)
{
	struct lab_port *function = find_function(port, lid, guid);

	if (function)
		return guid || !port_requires_grh(function) ? function : NULL;
	return port_has_lid(port, lid) ? UNCONST(struct lab_port, port) : NULL;
}

bool port_requires_grh(const struct lab_port *port)
{
	return port->vport &&
	       (port->vport->shares_lid || port->node->vport_quirks & VPORT_QUIRK_ALL_NEED_GRH);
}

bool vport_passes_port(const struct lab_port *port, uint16_t pkey)
{
	return !port->vport || !(port->node->vport_quirks & VPORT_QUIRK_PORT_FILTERS) ||
	       datapath_own_pkey(port->vport->physical, pkey);
}

struct lab_port *port_standard_pkey_holder(struct lab_port *port)
{
	return port_is_virtualized(port) && port->node->vport_quirks & VPORT_QUIRK_OWN_HOST_PKEYS ?
		       &port->virtualization->unused_table :
		       port;
}
