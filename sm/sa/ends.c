#include "sm/sa/ends.h"

static uint32_t find_port(const struct visibility *visibility, uint64_t guid)
{
	return visibility->routes ? route_map_find_end_port(visibility->routes, guid) :
				    topology_find_end_port(visibility->view->topology, guid);
}

uint32_t end_physical_port(const struct visibility *visibility, uint32_t end)
{
	if (!is_vport_number(end))
		return end;

	const struct vport_entry *entry = vport_table_at(visibility->vports, end);

	return entry ? find_port(visibility, entry->vport.port_guid) : NO_INDEX;
}

uint64_t end_guid(const struct visibility *visibility, uint32_t end)
{
	if (!is_vport_number(end))
		return visibility->view->topology->ports[end].guid;

	const struct vport_entry *entry = vport_table_at(visibility->vports, end);

	return entry ? entry->vport.guid : 0;
}

uint16_t end_lid(const struct visibility *visibility, uint32_t end)
{
	if (!is_vport_number(end))
		return visibility->view->topology->ports[end].lid;

	const struct vport_entry *entry = vport_table_at(visibility->vports, end);

	return entry ? entry->vport.lid : 0;
}

/* A virtual function counts only in a view that has its physical port. */
static uint32_t end_of_entry(const struct visibility *visibility, const struct vport_entry *entry)
{
	return entry && find_port(visibility, entry->vport.port_guid) != NO_INDEX ? entry->number :
										    NO_INDEX;
}

uint32_t end_of_guid(const struct visibility *visibility, uint64_t guid)
{
	uint32_t port = find_port(visibility, guid);

	return port != NO_INDEX ?
		       port :
		       end_of_entry(visibility, vport_table_find(visibility->vports, guid));
}

uint32_t end_of_lid(const struct visibility *visibility, unsigned int lid)
{
	uint32_t port = topology_find_lid(visibility->view->topology, lid);

	return port != NO_INDEX ?
		       port :
		       end_of_entry(visibility, vport_table_find_lid(visibility->vports, lid));
}

size_t ends_count(const struct visibility *visibility)
{
	return visibility->view->topology->end_port_count +
	       (visibility->vports ? visibility->vports->slot_count : 0);
}

uint32_t ends_at(const struct visibility *visibility, size_t position)
{
	const struct topology *topology = visibility->view->topology;

	if (position < topology->end_port_count)
		return topology->end_ports[position];
	return end_of_entry(visibility,
			    visibility->vports->slots[position - topology->end_port_count]);
}
