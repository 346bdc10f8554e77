/*
 * What the lab and the kernel module vhca say to each other over /dev/vhca. Each read() or write()
 * carries one message: a header, and then length bytes.
 */
#ifndef SIM_BRIDGE_VHCA_H
#define SIM_BRIDGE_VHCA_H

#include <linux/types.h>

enum vhca_type {
	/* To the kernel, with a struct vhca_state. The first one registers the adapter. */
	VHCA_STATE = 1,
	/* Both ways: a datagram on the wire. */
	VHCA_PACKET,
	/* A MAD for the firmware; and back with the answer, which is empty if there is none. */
	VHCA_COMMAND,
	/* From the kernel: a change of the port's CapabilityMask. */
	VHCA_CAPABILITIES,
};

enum { VHCA_MTU = 4096, VHCA_PKEYS = 128, VHCA_GUIDS = 32, VHCA_GRH_BYTES = 40 };

struct vhca_header {
	__u32 type, length;
	__u32 command_id;
	__u32 capabilities_set, capabilities_cleared;
	__u32 source_qp, destination_qp, qkey;
	__u16 slid, dlid, pkey;
	__u8 sl, has_grh;
	__u8 grh[VHCA_GRH_BYTES]; /* last, since a receive buffer gets it just before the data */
};

struct vhca_state {
	char name[16], description[64];
	__u64 node_guid, system_guid, prefix, guids[VHCA_GUIDS];
	__u32 caps;
	__u16 caps2, lid, sm_lid, speed, pkey_count, guid_count, pkeys[VHCA_PKEYS];
	__u8 state, physical_state, lmc, sm_sl, mtu_cap, mtu, vl_cap, width, subnet_timeout;
	__u8 reregister, requires_grh;
};

#endif
