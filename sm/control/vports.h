/* Virtual ports in replies. They are in no view, so these show the manager's present knowledge. */
#ifndef SM_CONTROL_VPORTS_H
#define SM_CONTROL_VPORTS_H

#include "base/json.h"
#include "sm/manager.h"
#include "sm/model/vports.h"

/* The virtual ports of an end port of the topology, or NULL. */
const struct vports *vports_of_end_port(const struct manager *manager,
					const struct topology *topology, uint32_t port);
/* Whether a physical port or an accepted function has the GUID. */
bool is_port_or_function(const struct manager *manager, const struct topology *topology,
			 uint64_t guid);

/* Adds the functions to the counts of members, in the array from membership_partitions(). */
void vports_count_members(const struct manager *manager, const struct topology *topology,
			  json_t *partitions);
/* Appends the functions that membership_members() leaves out for the same arguments. */
void vports_list_members(const struct manager *manager, const struct topology *topology,
			 uint16_t pkey, uint32_t first, uint32_t end, json_t *members);

#endif
