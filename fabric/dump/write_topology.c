#include <inttypes.h>
#include <string.h>

#include "fabric/dump/draft.h"
#include "fabric/dump/dump.h"

static const struct {
	const char *record, *guid_key, *list;
	char id;
} spellings[] = {
	[NODE_CA] = { "Ca", "caguid", "CA", 'H' },
	[NODE_SWITCH] = { "Switch", "switchguid", "SW", 'S' },
	[NODE_ROUTER] = { "Rt", "rtguid", "Rt", 'R' },
};

/* The port whose GUID and LID stand for this one. */
static const struct port *addressed_port(const struct topology *topology, uint32_t port)
{
	const struct node *node = topology_node_of(topology, port);

	return &topology->ports[node->type == NODE_SWITCH ? node->first_port : port];
}

static void write_port_number(FILE *file, const struct port *port)
{
	fprintf(file, "[%u]", port->number);
	if (port->guid)
		fprintf(file, "(%" PRIx64 ") ", port->guid);
}

static void write_cable(FILE *file, const struct topology *topology, const struct port *port)
{
	const struct node *peer = topology_node_of(topology, port->peer);

	write_port_number(file, port);
	fprintf(file, "\t\"%c-%016" PRIx64 "\"", spellings[peer->type].id, peer->guid);
	write_port_number(file, &topology->ports[port->peer]);
	fputs("\t\t# ", file);
	if (port->guid)
		fprintf(file, "lid %u lmc %u ", port->lid, port->lmc);
	fprintf(file, "\"%s\" lid %u", peer->description,
		addressed_port(topology, port->peer)->lid);
	if (port->lanes)
		fprintf(file, " %ux%s", port->lanes,
			port->speed ? link_speed_name(port->speed) : "???");
	fputc('\n', file);
}

static void write_record(FILE *file, const struct topology *topology, const struct node *node)
{
	const struct port *ports = &topology->ports[node->first_port];

	fprintf(file, "\nvendid=0x%" PRIx32 "\ndevid=0x%x\nsysimgguid=0x%" PRIx64 "\n%s=0x%" PRIx64,
		node->vendor_id, node->device_id, node->system_guid, spellings[node->type].guid_key,
		node->guid);
	if (node->type == NODE_SWITCH)
		fprintf(file, "(%" PRIx64 ")", ports[0].guid);
	fprintf(file, "\n%s\t%u \"%c-%016" PRIx64 "\"\t\t# \"%s\"", spellings[node->type].record,
		node->port_count, spellings[node->type].id, node->guid, node->description);
	if (node->type == NODE_SWITCH)
		fprintf(file, " %s port 0 lid %u lmc %u",
			node->enhanced_port0 ? "enhanced" : "base", ports[0].lid, ports[0].lmc);
	fputc('\n', file);
	for (unsigned int number = 1; number <= node->port_count; number++)
		if (ports[number].peer != NO_INDEX)
			write_cable(file, topology, &ports[number]);
}

static bool is_cabled(const struct topology *topology, const struct node *node)
{
	for (unsigned int number = 1; number <= node->port_count; number++)
		if (topology->ports[node->first_port + number].peer != NO_INDEX)
			return true;
	return false;
}

void dump_write_topology(FILE *file, const struct topology *topology)
{
	fputs("#\n# Topology file: written by ibsm\n#\n", file);
	if (topology->origin != NO_INDEX)
		write_record(file, topology, &topology->nodes[topology->origin]);
	for (uint32_t i = 0; i < topology->switch_count; i++)
		if (topology->switches[i] != topology->origin)
			write_record(file, topology, topology_switch(topology, i));
	for (uint32_t i = 0; i < topology->node_count; i++) {
		const struct node *node = &topology->nodes[i];

		if (i != topology->origin && node->type != NODE_SWITCH && is_cabled(topology, node))
			write_record(file, topology, node);
	}
}

static void write_list_end(FILE *file, const struct topology *topology, uint32_t port)
{
	const struct node *node = topology_node_of(topology, port);
	const struct port *addressed = addressed_port(topology, port);
	char description[sizeof(node->description)];

	/* ibdmchk ends a description at the first brace. */
	memcpy(description, node->description, sizeof(description));
	for (char *at = description; (at = strpbrk(at, "{}"));)
		*at = *at == '{' ? '(' : ')';
	fprintf(file,
		"{ %s Ports:%02X SystemGUID:%016" PRIx64 " NodeGUID:%016" PRIx64
		" PortGUID:%016" PRIx64 " VenID:%06" PRIX32
		" DevID:%04X Rev:00000000 {%s} LID:%04X PN:%02X } ",
		spellings[node->type].list, node->port_count, node->system_guid, node->guid,
		addressed->guid, node->vendor_id, node->device_id, description, addressed->lid,
		topology->ports[port].number);
}

void dump_write_subnet_list(FILE *file, const struct topology *topology)
{
	for (uint32_t index = 0; index < topology->port_count; index++) {
		const struct port *port = &topology->ports[index];

		if (port->peer == NO_INDEX)
			continue;
		write_list_end(file, topology, index);
		write_list_end(file, topology, port->peer);
		fprintf(file, "PHY=%ux LOG=ACT SPD=%s\n", port->lanes ? port->lanes : 4U,
			draft_list_speed_name(port->speed));
	}
}
