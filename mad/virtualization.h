/*
 * NVIDIA's attributes and traps for virtual ports, the SR-IOV functions of ConnectX-4 and later.
 * The layouts are those of the headers that NVIDIA publishes with its subnet manager. How a
 * modifier selects a virtual port is inferred: see docs/virtual-ports.md.
 */
#ifndef MAD_VIRTUALIZATION_H
#define MAD_VIRTUALIZATION_H

#include "mad/notice.h"
#include "mad/smp.h"

enum {
	VENDOR_ATTR_VIRTUALIZATION_INFO = 0xffb0,
	VENDOR_ATTR_VPORT_INFO = 0xffb1,
	VENDOR_ATTR_VNODE_INFO = 0xffb2,
	VENDOR_ATTR_VPORT_STATE = 0xffb3,
	VENDOR_ATTR_VNODE_DESCRIPTION = 0xffb4,
	VENDOR_ATTR_VPORT_PKEY_TABLE = 0xffb6,

	VPORT_STATES_PER_BLOCK = 128,
};

enum vport_trap {
	VPORT_TRAP_NONE,
	VPORT_TRAP_LOCAL_CHANGE = 1144,
	VPORT_TRAP_STATE_CHANGE = 1146,
	VPORT_TRAP_BAD_PKEY = 1257,
	VPORT_TRAP_BAD_QKEY = 1258,
};

struct virtualization_info {
	uint16_t capacity, top_index;
	uint8_t revision;
	bool is_enabled, client_reregister, state_changed;
};

struct vport_info {
	uint64_t guid;
	uint16_t lid;	    /* counts only with needs_lid */
	uint16_t lid_index; /* without needs_lid: the virtual port whose LID this one uses */
	uint8_t state;	    /* enum port_state; in a Set, 0 leaves it alone */
	bool needs_lid, client_reregister;
};

struct vnode_info {
	uint64_t node_guid;
	uint16_t pkey_capacity;
};

/* Each takes the 64 bytes of an SMP's data. Encoding leaves the other fields as they are. */
struct virtualization_info virtualization_info_decode(const uint8_t *data);
void virtualization_info_encode(const struct virtualization_info *info, uint8_t *data);
struct vport_info vport_info_decode(const uint8_t *data);
void vport_info_encode(const struct vport_info *info, uint8_t *data);
struct vnode_info vnode_info_decode(const uint8_t *data);
/* The state at a position below VPORT_STATES_PER_BLOCK in a block of VPortState. */
uint8_t vport_state_decode(const uint8_t *data, unsigned int position);

static inline uint32_t vport_modifier(uint16_t index, uint16_t block)
{
	return (uint32_t)index << 16 | block;
}

enum vport_trap vport_trap_of(const struct notice *notice);

#endif
