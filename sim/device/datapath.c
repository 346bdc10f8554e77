#include "sim/device/datapath.h"

#include "sim/device/device.h"

int datapath_match_pkey(const struct lab_port *port, uint16_t pkey)
{
	unsigned int capacity = port_pkey_slots(port);
	int limited = -1;

	if (!(pkey & PKEY_PARTITION_BITS))
		return -1;
	for (unsigned int index = 0; index < capacity; index++) {
		uint16_t entry = port_pkey(port, index);

		if (entry == (pkey | PKEY_FULL_MEMBER))
			return (int)index;
		if (limited < 0 && entry == (pkey & PKEY_PARTITION_BITS))
			limited = (int)index;
	}
	/* Two limited members cannot talk. */
	return pkey & PKEY_FULL_MEMBER ? limited : -1;
}

uint16_t datapath_own_pkey(const struct lab_port *port, uint16_t partition)
{
	int index = datapath_match_pkey(port, partition | PKEY_FULL_MEMBER);

	return index < 0 ? 0 : port_pkey(port, (unsigned int)index);
}

static enum probe_fate check_link(const struct lab_port *port, unsigned int vl,
				  const struct data_packet *packet)
{
	if (vl >= vl_count_from_code(port->info.operational_vls))
		return PROBE_VL_DROPPED;
	if (packet->payload_bytes > link_mtu_bytes(port->info.neighbor_mtu))
		return PROBE_TOO_LONG;
	return PROBE_DELIVERED;
}

enum probe_fate datapath_transmit(const struct lab_port *exit, unsigned int input,
				  const struct data_packet *packet)
{
	if (!exit->cable || exit->info.state != PORT_ACTIVE)
		return PROBE_LINK_INACTIVE;
	if (exit->info.enforce_outbound && datapath_match_pkey(exit, packet->pkey) < 0)
		return PROBE_FILTERED;
	return check_link(exit, sl2vl_lookup(port_sl2vl(exit, input), packet->sl), packet);
}

/* The table says what the neighbour may claim to be: a limited member cannot pose as a full one. */
static bool admits_inbound(const struct lab_port *entry, uint16_t pkey)
{
	uint16_t allowed = datapath_own_pkey(entry, pkey);

	return allowed && allowed >= pkey;
}

enum probe_fate datapath_receive(const struct lab_port *exit, unsigned int input,
				 const struct data_packet *packet)
{
	const struct lab_port *entry = exit->cable;

	if (entry->info.state < PORT_ARMED)
		return PROBE_LINK_INACTIVE;
	if (entry->info.enforce_inbound && !admits_inbound(entry, packet->pkey))
		return PROBE_FILTERED;
	return check_link(entry, sl2vl_lookup(port_sl2vl(exit, input), packet->sl), packet);
}
