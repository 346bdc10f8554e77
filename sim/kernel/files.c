/* The kernel model's open umad files, their registered agents, and the issm device. */
#include "sim/kernel/internal.h"

#include <errno.h>

#include "base/alloc.h"
#include "sim/device/device.h"
#include "sim/device/traps.h"
#include "sim/device/vports.h"
#include "sim/kernel/rmpp.h"

enum { CLASS_LIMIT = 0x50, CLASS_VERSION_LIMIT = 0x83 };

struct umad_file *umad_file_open(struct lab_port *port, enum umad_queues queues,
				 const struct umad_reader *reader)
{
	if (!port_is_present(port))
		return NULL;

	struct umad_file *file = xmalloc(sizeof(*file));

	*file = (struct umad_file){ .port = port, .queues = queues, .reader = *reader };
	if (!port->device)
		port->device = xcalloc(1, sizeof(*port->device));
	LIST_INSERT_HEAD(&port->device->files, file, link);
	return file;
}

static void set_issm_holder(struct lab_port *port, const struct umad_file *holder)
{
	port->device->issm_holder = holder;
	port->info.capabilities &= ~(uint32_t)PORT_CAP_IS_SM;
	if (holder)
		port->info.capabilities |= PORT_CAP_IS_SM;
	trap_capabilities_changed(port);
	device_announce(port, PORT_EVENT_OTHER);
}

int umad_file_hold_issm(struct umad_file *file)
{
	if (!file->port)
		return -EIO;
	if (!(file->queues & UMAD_QP0) || file->port->vport)
		return -EOPNOTSUPP;
	if (file->port->device->issm_holder)
		return file->port->device->issm_holder == file ? 0 : -EAGAIN;
	set_issm_holder(file->port, file);
	return 0;
}

static void detach(struct umad_file *file)
{
	for (unsigned int number = 0; number < UMAD_FILE_AGENTS; number++)
		umad_file_unregister(file, number);
	if (file->port->device->issm_holder == file)
		set_issm_holder(file->port, NULL);
	LIST_REMOVE(file, link);
	file->port = NULL;
}

void umad_file_close(struct umad_file *file)
{
	if (file->port)
		detach(file);
	free(file);
}

static void remove_device(struct lab_port *port)
{
	struct umad_file *file;

	while (port->device && (file = LIST_FIRST(&port->device->files))) {
		detach(file);
		file->was_removed_silently = port->node->quirks & QUIRK_SILENT_REMOVAL;
		if (!file->was_removed_silently)
			file->reader.removed(file->reader.context);
	}
	free(port->device);
	port->device = NULL;
	if (port->driver)
		port->driver->remove_device(port->driver);
}

void umad_remove_device(struct lab_port *port)
{
	for (unsigned int index = port_top_vport(port); index; index--)
		if (port_vport(port, index))
			remove_device(port_vport(port, index));
	remove_device(port);
}

static bool has_oui(uint8_t class)
{
	return class >= UMAD_CLASS_VENDOR_RANGE2_START && class <= UMAD_CLASS_VENDOR_RANGE2_END;
}

/* The agent that holds any of the methods that wanted names. */
static struct umad_agent *find_holder(const struct umad_device *device,
				      const struct umad_registration *wanted)
{
	struct umad_file *file;

	LIST_FOREACH(file, &device->files, link) {
		for (unsigned int number = 0; number < UMAD_FILE_AGENTS; number++) {
			if (!file->agents[number])
				continue;

			const struct umad_registration *held = &file->agents[number]->registration;

			if (held->class == wanted->class &&
			    held->class_version == wanted->class_version &&
			    (!has_oui(held->class) || held->oui == wanted->oui) &&
			    (held->methods[0] & wanted->methods[0] ||
			     held->methods[1] & wanted->methods[1]))
				return file->agents[number];
		}
	}
	return NULL;
}

struct umad_agent *umad_find_claimant(const struct umad_device *device, const uint8_t *mad)
{
	struct mad_header header = mad_header_decode(mad);
	struct umad_registration wanted = {
		.class = header.class,
		.class_version = header.class_version,
		.oui = wire_get32(mad + offsetof(struct umad_vendor_packet, reserved)) & 0xffffff,
	};

	wanted.methods[header.method / 64 % 2] = (uint64_t)1 << header.method % 64;
	return find_holder(device, &wanted);
}

static bool is_valid(const struct umad_registration *wanted)
{
	if (wanted->qpn > 1 || wanted->rmpp_version > UMAD_RMPP_VERSION)
		return false;
	/* Class 0 makes a client that receives only responses. */
	if (!wanted->class)
		return true;
	if (wanted->class >= CLASS_LIMIT && wanted->class != UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		return false;
	return wanted->class_version < CLASS_VERSION_LIMIT &&
	       mad_class_is_smp(wanted->class) == !wanted->qpn &&
	       (!wanted->rmpp_version || rmpp_header_bytes(wanted->class)) &&
	       (!has_oui(wanted->class) || wanted->oui);
}

int umad_file_register(struct umad_file *file, const struct umad_registration *registration)
{
	unsigned int number = 0;

	if (!file->port)
		return -EPIPE;
	if (!is_valid(registration) ||
	    (registration->class && find_holder(file->port->device, registration)))
		return -EINVAL;
	if (!(file->queues & (registration->qpn ? UMAD_QP1 : UMAD_QP0)))
		return -EPROTONOSUPPORT;
	while (number < UMAD_FILE_AGENTS && file->agents[number])
		number++;
	if (number == UMAD_FILE_AGENTS)
		return -ENOMEM;
	file->agents[number] = xmalloc(sizeof(struct umad_agent));
	*file->agents[number] = (struct umad_agent){
		.file = file,
		.number = number,
		.serial = ++file->port->node->lab->last_serial,
		.registration = *registration,
	};
	return (int)number;
}

int umad_file_unregister(struct umad_file *file, unsigned int agent)
{
	if (agent >= UMAD_FILE_AGENTS || !file->agents[agent])
		return -EINVAL;
	umad_cancel_sends(file->agents[agent]);
	free(file->agents[agent]);
	file->agents[agent] = NULL;
	return 0;
}
