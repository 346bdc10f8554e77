#include "cli/ibsmd/port_choice.h"

#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "mad/umad_port.h"

static const struct local_port *choose(const struct local_port *ports, size_t count, uint64_t guid,
				       struct error *error)
{
	for (size_t i = 0; i < count; i++)
		if (guid ? ports[i].guid == guid : ports[i].state > PORT_DOWN || count == 1)
			return &ports[i];
	if (!count) {
		error_set(error, 0, "this machine has no InfiniBand port; is ib_umad loaded?");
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

int port_choice_attach(struct loop *loop, struct manager *manager, uint64_t *guid,
		       struct error *error)
{
	struct local_port *ports = xcalloc(LOCAL_PORTS_MAX, sizeof(*ports));
	const struct local_port *local = choose(ports, umad_port_list(ports), *guid, error);
	bool passive = manager_config(manager)->options.read_only;
	struct mad_port *port;
	int result = local ? umad_port_open(loop, local, passive, &port, error) : -ENODEV;

	if (!result)
		result = manager_attach(manager, port, error);
	if (!result) {
		*guid = local->guid;
		log_info("using %s port %u, 0x%016" PRIx64, local->device, local->number,
			 local->guid);
	}
	free(ports);
	return result;
}
