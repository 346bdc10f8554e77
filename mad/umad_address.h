/*
 * An address as the umad device has it in the header of each message. The Q_Key is left out, since
 * it travels only toward the kernel.
 */
#ifndef MAD_UMAD_ADDRESS_H
#define MAD_UMAD_ADDRESS_H

#include <endian.h>
#include <infiniband/umad.h>
#include <string.h>

#include "mad/port.h"

static inline struct mad_address umad_address_decode(const ib_mad_addr_t *wire)
{
	struct mad_address address = {
		.lid = be16toh(wire->lid),
		.pkey_index = wire->pkey_index,
		.qpn = be32toh(wire->qpn),
		.sl = wire->sl,
		.path_bits = wire->path_bits,
		.has_grh = wire->grh_present,
		.gid_index = wire->gid_index,
		.hop_limit = wire->hop_limit,
		.traffic_class = wire->traffic_class,
		.flow_label = be32toh(wire->flow_label),
	};

	memcpy(address.gid, wire->gid, sizeof(address.gid));
	return address;
}

static inline ib_mad_addr_t umad_address_encode(const struct mad_address *address)
{
	ib_mad_addr_t wire = {
		.qpn = htobe32(address->qpn),
		.lid = htobe16(address->lid),
		.sl = address->sl,
		.path_bits = address->path_bits,
		.grh_present = address->has_grh,
		.gid_index = address->gid_index,
		.hop_limit = address->hop_limit,
		.traffic_class = address->traffic_class,
		.flow_label = htobe32(address->flow_label),
		.pkey_index = address->pkey_index,
	};

	memcpy(wire.gid, address->gid, sizeof(wire.gid));
	return wire;
}

#endif
