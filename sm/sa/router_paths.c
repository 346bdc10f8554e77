#include "sm/sa/router_paths.h"

#include <byteswap.h>

#include "base/alloc.h"
#include "mad/sa_records.h"

void router_list_release(struct router_list *routers)
{
	topology_unref(routers->topology);
	free(routers->ports);
}

bool gid_is_foreign(const struct view *view, const uint8_t *gid)
{
	uint64_t prefix = gid_prefix(gid);

	return prefix && prefix != GID_LINK_LOCAL_PREFIX &&
	       prefix != view->config->options.subnet_prefix && !gid_is_multicast(gid);
}

/*
 * OpenSM's order of routers on a little-endian machine, so that a site that migrates keeps its own.
 */
static int compare_from_last_byte(const void *left, const void *right, void *context)
{
	const struct port *ports = ((const struct router_list *)context)->topology->ports;

	return COMPARE(bswap_64(ports[*(const uint32_t *)left].guid),
		       bswap_64(ports[*(const uint32_t *)right].guid));
}

static void list_routers(struct router_list *routers, const struct topology *topology)
{
	if (routers->topology == topology)
		return;
	topology_unref(routers->topology);
	routers->topology = topology_ref(topology);
	routers->count = 0;
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		if (topology_node_of(topology, topology->end_ports[i])->type == NODE_ROUTER)
			*ARRAY_PUSH(routers->ports, routers->count, routers->capacity) =
				topology->end_ports[i];
	if (routers->count)
		qsort_r(routers->ports, routers->count, sizeof(*routers->ports),
			compare_from_last_byte, routers);
}

uint32_t router_paths_choose(struct router_list *routers, const struct visibility *visibility,
			     uint32_t source, uint16_t pkey, uint64_t prefix)
{
	const struct view *view = visibility->view;
	const struct prefix_routes *routes = &view->config->prefix_routes;

	if (routes->count)
		list_routers(routers, view->topology);
	for (size_t line = 0; line < routes->count; line++) {
		const struct prefix_route *route = &routes->list[line];

		if (route->prefix && route->prefix != prefix)
			continue;
		for (size_t i = 0; i < routers->count; i++) {
			uint32_t port = routers->ports[i];

			if ((!route->router_port_guid ||
			     route->router_port_guid == view->topology->ports[port].guid) &&
			    view_port(view, port)->info.state == PORT_ACTIVE &&
			    visibility_shared_key(visibility, source, port, pkey))
				return port;
		}
	}
	return NO_INDEX;
}
