/*
 * Which adapters may have a virtual port with which GUID. Each line of the file has a GUID or a
 * range of them, and then the port or node GUIDs of adapters. A GUID that some lines cover is
 * allowed only on the adapters of those lines. Any other is allowed everywhere.
 */
#ifndef CONF_VPORT_BINDINGS_H
#define CONF_VPORT_BINDINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct vport_bindings;

int vport_bindings_read(const char *path, struct vport_bindings **bindings, struct error *error);
/* NULL is allowed, here and below. */
void vport_bindings_destroy(struct vport_bindings *bindings);

bool vport_bindings_allow(const struct vport_bindings *bindings, uint64_t vport_guid,
			  uint64_t node_guid, uint64_t port_guid);

#endif
