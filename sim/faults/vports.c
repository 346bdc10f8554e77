#include "sim/faults/vports.h"

#include <stdio.h>

#include "sim/device/device.h"
#include "sim/device/traps.h"
#include "sim/device/vports.h"
#include "sim/hosts/hosts.h"
#include "sim/kernel/umad.h"

bool lab_can_virtualize(const struct lab *lab, uint32_t port)
{
	return port_can_virtualize(lab_port_at(lab, port));
}

uint32_t lab_add_vport(struct lab *lab, uint32_t port, uint64_t guid, bool shares_lid)
{
	const struct lab_port *function =
		lab_can_virtualize(lab, port) ?
			port_add_vport(&lab->ports[port], guid, shares_lid) :
			NULL;

	if (!function)
		return NO_INDEX;
	lab_start_host(lab, function->index);
	return function->index;
}

void lab_remove_vport(struct lab *lab, uint32_t vport)
{
	struct lab_port *function = lab_port_at(lab, vport);

	if (function->vport->is_withdrawn)
		return;
	vport_withdraw(function);
	umad_remove_device(function);
}

void lab_describe_vport(struct lab *lab, uint32_t vport, const char *description)
{
	struct lab_port *function = lab_port_at(lab, vport);

	snprintf(function->vport->description, sizeof(function->vport->description), "%s",
		 description);
	trap_vport_described(function);
	device_announce(function, PORT_EVENT_OTHER);
}

void lab_enable_virtualization(struct lab *lab, uint32_t port, bool is_enabled)
{
	if (lab_can_virtualize(lab, port))
		vports_set_enabled(&lab->ports[port], is_enabled);
}

void lab_set_vport_quirks(struct lab *lab, uint32_t index, unsigned int quirks, bool present)
{
	uint32_t end = index == NO_INDEX ? lab->topology->node_count : index + 1;

	for (uint32_t i = index == NO_INDEX ? 0 : index; i < end; i++) {
		unsigned int *held = &lab->nodes[i].vport_quirks;

		*held = present ? *held | quirks : *held & ~quirks;
	}
}

uint32_t lab_next_vport(const struct lab *lab, uint32_t vport)
{
	size_t next = vport == NO_INDEX ? 0 : vport + 1 - lab->topology->port_count;

	while (next < lab->vport_count && lab->vports[next]->vport->is_withdrawn)
		next++;
	return next < lab->vport_count ? lab->vports[next]->index : NO_INDEX;
}

uint32_t lab_find_vport(const struct lab *lab, uint64_t guid)
{
	LAB_FOR_EACH_VPORT(vport, lab)
		if (lab_port_at(lab, vport)->vport->guid == guid)
			return vport;
	return NO_INDEX;
}

uint32_t lab_physical_port(const struct lab *lab, uint32_t port)
{
	return port_physical(lab_port_at(lab, port))->index;
}
