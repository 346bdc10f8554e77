/* OpenSM's prefix-routes.conf: which router leads to each of the other subnets. */
#ifndef CONF_PREFIX_ROUTES_H
#define CONF_PREFIX_ROUTES_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* In either member, 0 stands for the file's `*`: any prefix, or any router. */
struct prefix_route {
	uint64_t prefix, router_port_guid;
};

struct prefix_routes {
	struct prefix_route *list; /* in the order of the file; the owner frees it */
	size_t count;
};

/* own_prefix is the subnet's, to warn of a line that names it. */
int prefix_routes_read(const char *path, uint64_t own_prefix, const struct warnings *warnings,
		       struct prefix_routes *routes, struct error *error);

#endif
