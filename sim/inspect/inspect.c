#include "sim/inspect/inspect.h"

#include "sim/device/device.h"

const struct port_info *lab_port_info(const struct lab *lab, uint32_t port)
{
	return &lab_port_at(lab, port)->info;
}

uint32_t lab_find_lid(const struct lab *lab, unsigned int lid)
{
	for (uint32_t port = 0; port < lab->topology->port_count; port++)
		if (port_has_lid(&lab->ports[port], lid))
			return port;
	return NO_INDEX;
}

uint64_t lab_port_guid(const struct lab *lab, uint32_t port, unsigned int index)
{
	return port_guid(lab_port_at(lab, port), index);
}

uint64_t lab_sl2vl(const struct lab *lab, uint32_t output_port, unsigned int input)
{
	return port_sl2vl(&lab->ports[output_port], input);
}

struct lab_vlarb lab_vlarb(const struct lab *lab, uint32_t port)
{
	return port_vlarb(&lab->ports[port]);
}

const struct lab_congestion *lab_congestion(const struct lab *lab, uint32_t end_port)
{
	static const struct lab_congestion after_power_on;
	const struct lab_congestion *held = lab->ports[end_port].congestion;

	return held ? held : &after_power_on;
}

bool lab_mft(const struct lab *lab, uint32_t node, unsigned int mlid, unsigned int number)
{
	return switch_copies_to(&lab->nodes[node], mlid, number);
}

struct topology *lab_present_topology(const struct lab *lab, enum port_state state)
{
	struct topology *topology = topology_copy(lab->topology);

	for (uint32_t index = 0; index < topology->port_count; index++) {
		const struct lab_port *real = &lab->ports[index];
		struct port *port = &topology->ports[index];
		bool counts = port_is_linked(real) && real->info.state >= state &&
			      real->cable->info.state >= state;

		port->peer = counts ? real->cable->index : NO_INDEX;
		port->lid = real->info.lid;
		port->lmc = real->info.lmc;
		port->lanes = link_lanes_from_code(real->info.width_active);
		port->speed = real->speed;
		port->mtu = real->info.neighbor_mtu;
		port->vls = vl_count_from_code(real->info.operational_vls);
	}
	topology_index_lids(topology);
	return topology;
}

struct tables *lab_installed_tables(const struct lab *lab, enum port_state state)
{
	struct topology *topology = lab_present_topology(lab, state);
	struct tables *tables = tables_create_unfilled(topology);

	for (uint32_t index = 0; index < topology->switch_count; index++) {
		const struct lab_node *node = &lab->nodes[topology->switches[index]];
		uint8_t *row = tables_row(tables, index);

		for (unsigned int lid = 0; lid < tables->stride; lid++)
			row[lid] = switch_route(node, lid);
	}
	topology_unref(topology);
	return tables;
}
