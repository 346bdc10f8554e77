#include "cli/ibsmd/port_choice.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "mad/umad_port.h"

/*
 * The kernel logs each attempt to open a port that another program holds, so retries back off. A
 * port with IsSM is seldom tried at all: when its manager ends, the bit clears and we try at once.
 */
#define FIRST_BUSY_PAUSE_US SECONDS(1)
#define LAST_BUSY_PAUSE_US SECONDS(32)
#define MANAGED_PORT_PAUSE_US SECONDS(600)

/*
 * If the port that we would choose lacks QP0, says so in error. With is_only_port it needs no link.
 */
static bool explain_missing_qp0(uint64_t guid, bool is_only_port, struct error *error)
{
	struct local_port *ports = xcalloc(LOCAL_PORTS_MAX, sizeof(*ports));
	const struct local_port *port = ports, *end = ports + umad_port_list_without_qp0(ports);

	while (port < end && !(guid ? port->guid == guid : port->state > PORT_DOWN || is_only_port))
		port++;

	bool found = port < end;

	if (found)
		error_set(
			error, 0,
			"%s port %u cannot send SMPs. A multi-plane adapter needs a device for them: "
			"run \"rdma dev add smi0 type SMI parent %s\". A virtual function cannot "
			"host a manager",
			port->device, port->number, port->device);
	free(ports);
	return found;
}

static const struct local_port *choose(const struct local_port *ports, size_t count, uint64_t guid,
				       struct error *error)
{
	for (size_t i = 0; i < count; i++)
		if (guid ? ports[i].guid == guid : ports[i].state > PORT_DOWN)
			return &ports[i];
	if (explain_missing_qp0(guid, !count, error))
		return NULL;
	if (!guid && count == 1)
		return ports;
	if (!count) {
		error_set(
			error, 0,
			"this machine has no InfiniBand port; is the adapter's driver loaded, and its port set to InfiniBand?");
		return NULL;
	}
	if (guid)
		error_set(error, 0, "there is no port 0x%016" PRIx64 ", only", guid);
	else
		error_set(error, 0, "no port has a link:");
	for (size_t i = 0; i < count; i++)
		error_set(error, 0, "%s%s 0x%016" PRIx64 " (%s port %u)", error->text, i ? "," : "",
			  ports[i].guid, ports[i].device, ports[i].number);
	return NULL;
}

/* libibumad would print a hint of its own at each attempt, and then blame a missing file. */
static int check_umad_module(const struct local_port *local, struct error *error)
{
	int fd = open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_set(error, -ENOENT,
				 "%s needs the kernel module ib_umad: run \"modprobe ib_umad\"",
				 local->device);
	close(fd);
	return 0;
}

static int open_port(struct loop *loop, struct manager *manager, const struct local_port *local,
		     struct error *error)
{
	bool passive = manager_config(manager)->options.read_only;
	struct mad_port *port;
	int result = check_umad_module(local, error);

	if (!result)
		result = umad_port_open(loop, local, passive, &port, error);
	return result ? result : manager_attach(manager, port, error);
}

static int open_unless_busy(struct port_choice *choice, struct loop *loop, struct manager *manager,
			    const struct local_port *local, struct error *error)
{
	struct busy_port *busy = &choice->busy;

	if (busy->guid != local->guid || busy->had_manager != local->has_manager)
		*busy = (struct busy_port){ .guid = local->guid,
					    .had_manager = local->has_manager };
	if (loop_now_us(loop) < busy->retry_at_us)
		return error_set(error, -EBUSY, "%s", busy->why.text);
	int result = open_port(loop, manager, local, error);

	if (result != -EBUSY && result != -EAGAIN) {
		*busy = (struct busy_port){ 0 };
		return result;
	}
	busy->pause_us = MIN(MAX(2 * busy->pause_us, FIRST_BUSY_PAUSE_US), LAST_BUSY_PAUSE_US);
	busy->retry_at_us =
		loop_now_us(loop) + (local->has_manager ? MANAGED_PORT_PAUSE_US : busy->pause_us);
	busy->why = *error;
	return result;
}

int port_choice_attach(struct port_choice *choice, struct loop *loop, struct manager *manager,
		       struct error *error)
{
	struct local_port *ports = xcalloc(LOCAL_PORTS_MAX, sizeof(*ports));
	const struct local_port *local = choose(ports, umad_port_list(ports), choice->guid, error);
	int result = local ? open_unless_busy(choice, loop, manager, local, error) : -ENODEV;

	if (!result) {
		choice->guid = local->guid;
		log_info("using %s port %u, 0x%016" PRIx64, local->device, local->number,
			 local->guid);
	}
	free(ports);
	return result;
}

bool port_choice_find_unmanaged(const struct topology *own_fabric, struct error *problem)
{
	struct local_port *ports = xcalloc(LOCAL_PORTS_MAX, sizeof(*ports));
	size_t count = umad_port_list(ports), found = 0;

	problem->text[0] = '\0';
	for (const struct local_port *port = ports; port < ports + count; port++)
		if (port->state == PORT_INIT && !port->has_manager &&
		    topology_find_end_port(own_fabric, port->guid) == NO_INDEX)
			error_set(problem, 0, "%s%s%s port %u (0x%016" PRIx64 ")", problem->text,
				  found++ ? ", " : "", port->device, port->number, port->guid);
	if (found)
		error_set(problem, 0,
			  "this host has a link to another fabric, which no manager has brought "
			  "up: start ibsmd@GUID for %s",
			  problem->text);
	free(ports);
	return found;
}
