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

static struct local_port *find_port(const struct port_list *list, uint64_t guid)
{
	for (size_t i = 0; guid && i < list->count; i++)
		if (list->ports[i].guid == guid)
			return &list->ports[i];
	return NULL;
}

/* The planes of a multi-plane port share its GUID. Only the first that has a link is listed. */
static void add_port(struct port_list *list, const umad_port_t *found)
{
	struct local_port *port = find_port(list, be64toh(found->port_guid));

	if (port && (port->state > PORT_DOWN || found->state <= PORT_DOWN))
		return;
	if (!port && list->count == LOCAL_PORTS_MAX)
		return;
	if (!port)
		port = &list->ports[list->count++];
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

static void list_all(struct port_list *with_qp0, struct port_list *without_qp0)
{
	struct umad_device_node *devices = umad_get_ca_device_list();

	if (devices)
		umad_sort_ca_device_list(&devices, 0);
	for (const struct umad_device_node *device = devices; device; device = device->next)
		add_device(device->ca_name, with_qp0, without_qp0);
	umad_free_ca_device_list(devices);
}

size_t umad_port_list(struct local_port *ports)
{
	struct port_list with_qp0 = { ports, 0 };
	struct port_list without_qp0 = { xcalloc(LOCAL_PORTS_MAX, sizeof(*ports)), 0 };

	list_all(&with_qp0, &without_qp0);
	/* A multi-plane adapter shows as two devices with one port GUID: for QP0, and for QP1. */
	for (struct local_port *port = ports; port < ports + with_qp0.count; port++) {
		const struct local_port *other = find_port(&without_qp0, port->guid);

		if (!other)
			continue;
		memcpy(port->gsi_device, other->device, sizeof(port->gsi_device));
		port->gsi_number = other->number;
	}
	free(without_qp0.ports);
	return with_qp0.count;
}

size_t umad_port_list_without_qp0(struct local_port *ports)
{
	struct port_list with_qp0 = { xcalloc(LOCAL_PORTS_MAX, sizeof(*ports)), 0 };
	struct port_list without_qp0 = { ports, 0 };
	size_t count = 0;

	list_all(&with_qp0, &without_qp0);
	for (size_t i = 0; i < without_qp0.count; i++)
		if (!find_port(&with_qp0, ports[i].guid))
			ports[count++] = ports[i];
	free(with_qp0.ports);
	return count;
}
