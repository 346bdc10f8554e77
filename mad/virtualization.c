#include "mad/virtualization.h"

#include "mad/vendor.h"

enum {
	VIRTUALIZATION_TOP_AT = 2,
	VIRTUALIZATION_FLAGS_AT = 4,
	VIRTUALIZATION_ENABLED = 1 << 7,
	VIRTUALIZATION_REREGISTER = 1 << 6,
	VIRTUALIZATION_STATE_CHANGED = 1 << 5,
	VIRTUALIZATION_OTHER_FLAGS = (1 << 5) - 1,
	VIRTUALIZATION_REVISION_AT = 6,

	/* The first byte has the state in its upper half, and these. */
	VPORT_REREGISTER = 1 << 3,
	VPORT_NEEDS_LID = 1 << 2,
	VPORT_OTHER_FLAGS = (1 << 2) - 1,
	VPORT_LID_AT = 8,
	VPORT_LID_INDEX_AT = 10,
	VPORT_GUID_AT = 12,

	VNODE_GUID_AT = 4,
};

struct virtualization_info virtualization_info_decode(const uint8_t *data)
{
	uint8_t flags = data[VIRTUALIZATION_FLAGS_AT];

	return (struct virtualization_info){
		.capacity = wire_get16(data),
		.top_index = wire_get16(data + VIRTUALIZATION_TOP_AT),
		.revision = data[VIRTUALIZATION_REVISION_AT],
		.is_enabled = flags & VIRTUALIZATION_ENABLED,
		.client_reregister = flags & VIRTUALIZATION_REREGISTER,
		.state_changed = flags & VIRTUALIZATION_STATE_CHANGED,
	};
}

void virtualization_info_encode(const struct virtualization_info *info, uint8_t *data)
{
	wire_put16(data, info->capacity);
	wire_put16(data + VIRTUALIZATION_TOP_AT, info->top_index);
	data[VIRTUALIZATION_REVISION_AT] = info->revision;
	data[VIRTUALIZATION_FLAGS_AT] =
		(uint8_t)((data[VIRTUALIZATION_FLAGS_AT] & VIRTUALIZATION_OTHER_FLAGS) |
			  (info->is_enabled ? VIRTUALIZATION_ENABLED : 0) |
			  (info->client_reregister ? VIRTUALIZATION_REREGISTER : 0) |
			  (info->state_changed ? VIRTUALIZATION_STATE_CHANGED : 0));
}

struct vport_info vport_info_decode(const uint8_t *data)
{
	return (struct vport_info){
		.guid = wire_get64(data + VPORT_GUID_AT),
		.lid = wire_get16(data + VPORT_LID_AT),
		.lid_index = wire_get16(data + VPORT_LID_INDEX_AT),
		.state = data[0] >> 4,
		.needs_lid = data[0] & VPORT_NEEDS_LID,
		.client_reregister = data[0] & VPORT_REREGISTER,
	};
}

void vport_info_encode(const struct vport_info *info, uint8_t *data)
{
	data[0] = (uint8_t)(info->state << 4 | (data[0] & VPORT_OTHER_FLAGS) |
			    (info->needs_lid ? VPORT_NEEDS_LID : 0) |
			    (info->client_reregister ? VPORT_REREGISTER : 0));
	wire_put16(data + VPORT_LID_AT, info->lid);
	wire_put16(data + VPORT_LID_INDEX_AT, info->lid_index);
	wire_put64(data + VPORT_GUID_AT, info->guid);
}

struct vnode_info vnode_info_decode(const uint8_t *data)
{
	return (struct vnode_info){ wire_get64(data + VNODE_GUID_AT), wire_get16(data) };
}

uint8_t vport_state_decode(const uint8_t *data, unsigned int position)
{
	return position % 2 ? data[position / 2] & 0x0f : data[position / 2] >> 4;
}

/*
 * A vendor's notice has its number in the last two bytes. Whether the generic bit is clear in it
 * is not known, and no generic notice has a vendor's id as its producer, so the bit is ignored.
 */
enum vport_trap vport_trap_of(const struct notice *notice)
{
	uint16_t number = wire_get16(notice->details + NOTICE_DETAILS_BYTES - 2);

	if (notice->producer != VENDOR_NVIDIA)
		return VPORT_TRAP_NONE;
	switch (number) {
	case VPORT_TRAP_LOCAL_CHANGE:
	case VPORT_TRAP_STATE_CHANGE:
	case VPORT_TRAP_BAD_PKEY:
	case VPORT_TRAP_BAD_QKEY:
		return (enum vport_trap)number;
	default:
		return VPORT_TRAP_NONE;
	}
}
