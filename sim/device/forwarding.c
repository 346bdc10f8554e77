#include "sim/device/forwarding.h"

#include "base/alloc.h"
#include "sim/device/datapath.h"
#include "sim/device/device.h"
#include "sim/device/links.h"
#include "sim/device/traps.h"
#include "sim/device/vports.h"

enum {
	LINK_DELAY_US = 1,
	/* With LRH, BTH, DETH and ICRC, in the data counters' units of four bytes. */
	MAD_PACKET_WORDS = (MAD_BYTES + 32) / 4,
};

static void cross(struct packet *packet, struct lab_port *exit)
{
	struct lab_port *entry = exit->cable;

	exit->counters[LAB_TRANSMIT_DATA] += MAD_PACKET_WORDS;
	exit->counters[LAB_TRANSMIT_PACKETS]++;
	entry->counters[LAB_RECEIVE_DATA] += MAD_PACKET_WORDS;
	entry->counters[LAB_RECEIVE_PACKETS]++;
	packet->port = entry;
	packet->hops++;
	if (packet_lab(packet)->options.timing)
		packet->time_us += LINK_DELAY_US;
}

static bool cross_on_vl15(struct packet *packet, struct lab_port *exit)
{
	if (!port_is_linked(exit))
		return false;
	cross(packet, exit);
	return true;
}

static bool drop_data(const struct packet *packet, struct lab_port *port, enum probe_fate fate,
		      enum lab_counter if_filtered, enum lab_counter otherwise)
{
	port->counters[fate == PROBE_FILTERED ? if_filtered : otherwise]++;
	if (fate == PROBE_FILTERED)
		trap_bad_pkey(port, packet);
	return false;
}

static bool cross_on_data_vl(struct packet *packet, struct lab_port *exit)
{
	struct data_packet data = { packet->pkey, MAD_BYTES, packet->sl };
	enum probe_fate fate = datapath_transmit(exit, packet->port->number, &data);

	if (fate != PROBE_DELIVERED)
		return drop_data(packet, exit, fate, LAB_TRANSMIT_CONSTRAINT_ERRORS,
				 LAB_TRANSMIT_DISCARDS);
	fate = datapath_receive(exit, packet->port->number, &data);
	if (fate != PROBE_DELIVERED)
		return drop_data(packet, exit->cable, fate, LAB_RECEIVE_CONSTRAINT_ERRORS,
				 LAB_RECEIVE_ERRORS);
	cross(packet, exit);
	link_activate_by_traffic(packet->port);
	return true;
}

static bool carry_by_lid(struct packet *packet)
{
	bool is_smp = mad_class_is_smp(packet_class(packet));

	if (port_takes_lid(port_owner(packet->port), packet->dlid))
		return true;
	for (unsigned int hop = 0; hop < DATAPATH_MAX_HOPS; hop++) {
		struct lab_port *here = packet->port, *exit = here;

		if (node_is_switch(here->node)) {
			uint8_t number = switch_route(here->node, packet->dlid);

			if (!number)
				return port_has_lid(port_owner(here), packet->dlid);
			if (number > here->node->spec->port_count || number == here->number) {
				here->counters[LAB_RELAY_ERRORS]++;
				return false;
			}
			exit = &here->node->ports[number];
		} else if (hop) {
			return port_takes_lid(here, packet->dlid);
		}
		if (!(is_smp ? cross_on_vl15(packet, exit) : cross_on_data_vl(packet, exit)))
			return false;
	}
	return false;
}

bool forwarding_queue_at_firmware(struct packet *packet, unsigned int work_us)
{
	struct lab_node *node = packet->port->node;
	uint64_t room_us = (uint64_t)node->profile->vl15_buffers * node->profile->service_us;

	if (!node->lab->options.timing)
		return true;
	if (node->busy_until_us > packet->time_us + room_us) {
		packet->port->counters[LAB_VL15_DROPS]++;
		node->lab->record.vl15_drops++;
		return false;
	}
	node->busy_until_us = MAX(node->busy_until_us, packet->time_us) + work_us;
	packet->time_us = node->busy_until_us;
	return true;
}

/* A directed route as one direction sees it. */
struct direction {
	bool returning;
	unsigned int hop_count;
	uint16_t first_lid, last_lid; /* permissive unless that part is routed by LID */
	const uint8_t *path;
};

static struct direction direction_of(const uint8_t *mad)
{
	bool returning = mad_header_decode(mad).status & UMAD_SMP_DIRECTION;

	return (struct direction){
		.returning = returning,
		.hop_count = mad[SMP_HOP_COUNT_AT],
		.first_lid = wire_get16(mad + (returning ? SMP_DR_DLID_AT : SMP_DR_SLID_AT)),
		.last_lid = wire_get16(mad + (returning ? SMP_DR_SLID_AT : SMP_DR_DLID_AT)),
		.path = mad + (returning ? SMP_RETURN_PATH_AT : SMP_INITIAL_PATH_AT),
	};
}

bool forwarding_can_start(const struct lab_port *source, const uint8_t *mad)
{
	struct direction way = direction_of(mad);
	unsigned int pointer = mad[SMP_HOP_POINTER_AT];

	if (way.hop_count > SMP_MAX_HOPS ||
	    (pointer != (way.returning ? way.hop_count + 1 : 0) && (pointer || way.hop_count))) {
		record_breach(source, RULE_DIRECTED_ROUTE, "sent a %s with hop pointer %u of %u",
			      way.returning ? "response" : "request", pointer, way.hop_count);
		return false;
	}
	if (!way.hop_count || way.first_lid != MAD_PERMISSIVE_LID || node_is_switch(source->node))
		return true;

	unsigned int first = way.path[way.returning ? way.hop_count : 1];

	if (first != source->number)
		record_breach(source, RULE_DIRECTED_ROUTE,
			      "sent along a path that starts at port %u", first);
	return first == source->number;
}

/*
 * Delays a directed SMP at a switch whose firmware relays it. An idle switch is not marked busy:
 * the packet's time is in the future, and packets that are sent later may get there before it.
 */
static bool relay_in_firmware(struct packet *packet)
{
	const struct lab_node *node = packet->port->node;
	unsigned int work_us = node->lab->options.timing ? node->profile->forwarding_us : 0;

	if (work_us && node->busy_until_us > packet->time_us) {
		packet->held_up = true;
		return forwarding_queue_at_firmware(packet, work_us);
	}
	packet->time_us += work_us;
	return true;
}

static bool relay(struct packet *packet, unsigned int number)
{
	struct lab_node *node = packet->port->node;

	if (!node_is_switch(node) && packet->hops) {
		record_breach(packet->port, RULE_DIRECTED_ROUTE,
			      "is no switch, and cannot forward");
		return false;
	}
	if (!number || number > node->spec->port_count) {
		record_breach(packet->port, RULE_DIRECTED_ROUTE, "cannot forward to port %u",
			      number);
		return false;
	}
	if (packet->hops && !relay_in_firmware(packet))
		return false;
	return cross_on_vl15(packet, &node->ports[number]);
}

static bool carry_directed(struct packet *packet)
{
	struct direction way = direction_of(packet->mad);

	if (way.first_lid != MAD_PERMISSIVE_LID && !carry_by_lid(packet))
		return false;
	for (unsigned int hop = 1; hop <= way.hop_count; hop++) {
		unsigned int pointer = way.returning ? way.hop_count + 1 - hop : hop;

		if (!relay(packet, way.path[pointer]))
			return false;
		if (!way.returning)
			packet->mad[SMP_RETURN_PATH_AT + pointer] = packet->port->number;
	}
	packet->mad[SMP_HOP_POINTER_AT] = (uint8_t)(way.returning ? 0 : way.hop_count + 1);
	if (way.last_lid == MAD_PERMISSIVE_LID) {
		packet->slid = packet->dlid = MAD_PERMISSIVE_LID;
		return true;
	}
	if (way.hop_count && !node_is_switch(packet->port->node))
		return false;
	packet->slid = port_owner(packet->port)->info.lid;
	packet->dlid = way.last_lid;
	packet->port = port_owner(packet->port);
	return carry_by_lid(packet);
}

/* Moves the packet on to the function that it is for, if it is for one. */
static bool find_addressee(struct packet *packet)
{
	if (packet->port->virtualization)
		packet->port = port_addressee(
			packet->port, packet->dlid,
			packet->has_grh ? wire_get64(packet->grh.destination + 8) : 0);
	return packet->port && vport_passes_port(packet->port, packet->pkey);
}

/* QP1 takes any partition that its port belongs to. */
static bool accept_on_qp1(const struct packet *packet)
{
	struct lab_port *port = port_owner(packet->port);

	if (!port_carries_data(port))
		return false;
	if (datapath_match_pkey(port, packet->pkey) >= 0)
		return true;
	if (port->info.p_key_violations < UINT16_MAX)
		port->info.p_key_violations++;
	trap_bad_pkey(port, packet);
	return false;
}

bool forwarding_carry(struct packet *packet)
{
	/* A function has no way to send an SMP. */
	if (packet->source->vport && mad_class_is_smp(packet_class(packet)))
		return false;
	if (packet_class(packet) == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		return carry_directed(packet);
	if (packet_class(packet) == UMAD_CLASS_SUBN_LID_ROUTED)
		return carry_by_lid(packet);
	return port_carries_data(packet->source) &&
	       vport_passes_port(packet->source, packet->pkey) && carry_by_lid(packet) &&
	       find_addressee(packet) && accept_on_qp1(packet);
}
