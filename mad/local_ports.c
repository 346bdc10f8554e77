#include <endian.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "mad/attributes.h"
#include "mad/umad_port.h"

struct port_list {
	struct local_port *ports;
	size_t count;
};

static void add_port(struct port_list *list, const umad_port_t *found)
{
	if (list->count == LOCAL_PORTS_MAX)
		return;
	struct local_port *port = &list->ports[list->count++];

	*port = (struct local_port){
		.number = (uint8_t)found->portnum,
		.guid = be64toh(found->port_guid),
		.state = (uint8_t)found->state,
		.physical_state = (uint8_t)found->phys_state,
		.lid = (uint16_t)found->base_lid,
		.sm_lid = (uint16_t)found->sm_lid,
		.has_manager = be32toh(found->capmask) & PORT_CAP_IS_SM,
		.gsi_number = (uint8_t)found->portnum,
	};
	snprintf(port->device, sizeof(port->device), "%s", found->ca_name);
	snprintf(port->gsi_device, sizeof(port->gsi_device), "%s", found->ca_name);
}

static void add_device(const char *name, struct port_list *with_qp0, struct port_list *without_qp0)
{
	umad_ca_t device;

	if (umad_get_ca(name, &device))
		return;
	for (size_t number = 0; number < ARRAY_SIZE(device.ports); number++) {
		const umad_port_t *port = device.ports[number];

		/* Ethernet ports open too, and then refuse QP0. */
		if (!port || !strcmp(port->link_layer, "Ethernet"))
			continue;
		add_port(be32toh(port->capmask) & PORT_CAP_SM_DISABLED ? without_qp0 : with_qp0,
			 port);
	}
	umad_release_ca(&device);
}

/* A multi-plane adapter shows as two devices with one port GUID: one for QP0, one for QP1. */
static void pair_planes(struct port_list *with_qp0, const struct port_list *without_qp0)
{
	for (size_t i = 0; i < with_qp0->count; i++)
		for (size_t k = 0; k < without_qp0->count; k++) {
			struct local_port *port = &with_qp0->ports[i];
			const struct local_port *other = &without_qp0->ports[k];

			if (port->guid != other->guid)
				continue;
			memcpy(port->gsi_device, other->device, sizeof(port->gsi_device));
			port->gsi_number = other->number;
		}
}

size_t umad_port_list(struct local_port *ports)
{
	struct port_list with_qp0 = { ports, 0 };
	struct port_list without_qp0 = { xcalloc(LOCAL_PORTS_MAX, sizeof(*ports)), 0 };
	struct umad_device_node *devices = umad_get_ca_device_list();

	if (devices)
		umad_sort_ca_device_list(&devices, 0);
	for (const struct umad_device_node *device = devices; device; device = device->next)
		add_device(device->ca_name, &with_qp0, &without_qp0);
	umad_free_ca_device_list(devices);
	pair_planes(&with_qp0, &without_qp0);
	free(without_qp0.ports);
	return with_qp0.count;
}
