#include "mad/attributes.h"

#include <infiniband/mad.h>
#include <string.h>

#include "base/alloc.h"

/* Ties a member of one of our structs to libibmad's description of its place on the wire. */
struct field {
	enum MAD_FIELDS wire;
	uint8_t offset, size;
};

#define FIELD(type, member, wire)                                                       \
	{                                                                               \
		wire, offsetof(struct type, member), sizeof(((struct type *)0)->member) \
	}

/* LinkSpeedExt2, which libibmad 44 does not know: active 6:5, supported 4:3, enabled 2:0. */
enum { SPEED_EXT2_AT = 56 };

/* Where the other_bits of a PortInfo are. */
static const struct {
	uint8_t at, mask;
} other_port_bits[] = { { 34, 0x38 }, { 52, 0xe0 }, { SPEED_EXT2_AT, 0x80 }, { 63, 0xe0 } };

static const struct field node_info_fields[] = {
	FIELD(node_info, base_version, IB_NODE_BASE_VERS_F),
	FIELD(node_info, class_version, IB_NODE_CLASS_VERS_F),
	FIELD(node_info, type, IB_NODE_TYPE_F),
	FIELD(node_info, port_count, IB_NODE_NPORTS_F),
	FIELD(node_info, system_guid, IB_NODE_SYSTEM_GUID_F),
	FIELD(node_info, node_guid, IB_NODE_GUID_F),
	FIELD(node_info, port_guid, IB_NODE_PORT_GUID_F),
	FIELD(node_info, partition_cap, IB_NODE_PARTITION_CAP_F),
	FIELD(node_info, device_id, IB_NODE_DEVID_F),
	FIELD(node_info, revision, IB_NODE_REVISION_F),
	FIELD(node_info, local_port, IB_NODE_LOCAL_PORT_F),
	FIELD(node_info, vendor_id, IB_NODE_VENDORID_F),
};

static const struct field switch_info_fields[] = {
	FIELD(switch_info, lft_cap, IB_SW_LINEAR_FDB_CAP_F),
	FIELD(switch_info, random_cap, IB_SW_RANDOM_FDB_CAP_F),
	FIELD(switch_info, mft_cap, IB_SW_MCAST_FDB_CAP_F),
	FIELD(switch_info, lft_top, IB_SW_LINEAR_FDB_TOP_F),
	FIELD(switch_info, default_port, IB_SW_DEF_PORT_F),
	FIELD(switch_info, default_multicast_port, IB_SW_DEF_MCAST_PRIM_F),
	FIELD(switch_info, default_multicast_other_port, IB_SW_DEF_MCAST_NOT_PRIM_F),
	FIELD(switch_info, life_time, IB_SW_LIFE_TIME_F),
	FIELD(switch_info, port_state_change, IB_SW_STATE_CHANGE_F),
	FIELD(switch_info, optimized_sl2vl, IB_SW_OPT_SLTOVL_MAPPING_F),
	FIELD(switch_info, lids_per_port, IB_SW_LIDS_PER_PORT_F),
	FIELD(switch_info, enforcement_cap, IB_SW_PARTITION_ENFORCE_CAP_F),
	FIELD(switch_info, enforces_inbound, IB_SW_PARTITION_ENF_INB_F),
	FIELD(switch_info, enforces_outbound, IB_SW_PARTITION_ENF_OUTB_F),
	FIELD(switch_info, filters_raw_inbound, IB_SW_FILTER_RAW_INB_F),
	FIELD(switch_info, filters_raw_outbound, IB_SW_FILTER_RAW_OUTB_F),
	FIELD(switch_info, enhanced_port0, IB_SW_ENHANCED_PORT0_F),
	FIELD(switch_info, mft_top, IB_SW_MCAST_FDB_TOP_F),
};

static const struct field port_info_fields[] = {
	FIELD(port_info, m_key, IB_PORT_MKEY_F),
	FIELD(port_info, gid_prefix, IB_PORT_GID_PREFIX_F),
	FIELD(port_info, lid, IB_PORT_LID_F),
	FIELD(port_info, sm_lid, IB_PORT_SMLID_F),
	FIELD(port_info, capabilities, IB_PORT_CAPMASK_F),
	FIELD(port_info, diag_code, IB_PORT_DIAG_F),
	FIELD(port_info, m_key_lease, IB_PORT_MKEY_LEASE_F),
	FIELD(port_info, local_port, IB_PORT_LOCAL_PORT_F),
	FIELD(port_info, width_enabled, IB_PORT_LINK_WIDTH_ENABLED_F),
	FIELD(port_info, width_supported, IB_PORT_LINK_WIDTH_SUPPORTED_F),
	FIELD(port_info, width_active, IB_PORT_LINK_WIDTH_ACTIVE_F),
	FIELD(port_info, speed_supported, IB_PORT_LINK_SPEED_SUPPORTED_F),
	FIELD(port_info, state, IB_PORT_STATE_F),
	FIELD(port_info, physical_state, IB_PORT_PHYS_STATE_F),
	FIELD(port_info, link_down_default, IB_PORT_LINK_DOWN_DEF_F),
	FIELD(port_info, m_key_protection, IB_PORT_MKEY_PROT_BITS_F),
	FIELD(port_info, lmc, IB_PORT_LMC_F),
	FIELD(port_info, speed_active, IB_PORT_LINK_SPEED_ACTIVE_F),
	FIELD(port_info, speed_enabled, IB_PORT_LINK_SPEED_ENABLED_F),
	FIELD(port_info, neighbor_mtu, IB_PORT_NEIGHBOR_MTU_F),
	FIELD(port_info, sm_sl, IB_PORT_SMSL_F),
	FIELD(port_info, vl_cap, IB_PORT_VL_CAP_F),
	FIELD(port_info, init_type, IB_PORT_INIT_TYPE_F),
	FIELD(port_info, vl_high_limit, IB_PORT_VL_HIGH_LIMIT_F),
	FIELD(port_info, vlarb_high_cap, IB_PORT_VL_ARBITRATION_HIGH_CAP_F),
	FIELD(port_info, vlarb_low_cap, IB_PORT_VL_ARBITRATION_LOW_CAP_F),
	FIELD(port_info, init_type_reply, IB_PORT_INIT_TYPE_REPLY_F),
	FIELD(port_info, mtu_cap, IB_PORT_MTU_CAP_F),
	FIELD(port_info, vl_stall_count, IB_PORT_VL_STALL_COUNT_F),
	FIELD(port_info, hoq_life, IB_PORT_HOQ_LIFE_F),
	FIELD(port_info, operational_vls, IB_PORT_OPER_VLS_F),
	FIELD(port_info, enforce_inbound, IB_PORT_PART_EN_INB_F),
	FIELD(port_info, enforce_outbound, IB_PORT_PART_EN_OUTB_F),
	FIELD(port_info, filter_raw_inbound, IB_PORT_FILTER_RAW_INB_F),
	FIELD(port_info, filter_raw_outbound, IB_PORT_FILTER_RAW_OUTB_F),
	FIELD(port_info, m_key_violations, IB_PORT_MKEY_VIOL_F),
	FIELD(port_info, p_key_violations, IB_PORT_PKEY_VIOL_F),
	FIELD(port_info, q_key_violations, IB_PORT_QKEY_VIOL_F),
	FIELD(port_info, guid_cap, IB_PORT_GUID_CAP_F),
	FIELD(port_info, client_reregister, IB_PORT_CLIENT_REREG_F),
	FIELD(port_info, multicast_trap_suppression, IB_PORT_MCAST_PKEY_SUPR_ENAB_F),
	FIELD(port_info, subnet_timeout, IB_PORT_SUBN_TIMEOUT_F),
	FIELD(port_info, response_time, IB_PORT_RESP_TIME_VAL_F),
	FIELD(port_info, physical_error_limit, IB_PORT_LOCAL_PHYS_ERR_F),
	FIELD(port_info, overrun_limit, IB_PORT_OVERRUN_ERR_F),
	FIELD(port_info, max_credit_hint, IB_PORT_MAX_CREDIT_HINT_F),
	FIELD(port_info, round_trip, IB_PORT_LINK_ROUND_TRIP_F),
	FIELD(port_info, capabilities2, IB_PORT_CAPMASK2_F),
	FIELD(port_info, speed_ext_active, IB_PORT_LINK_SPEED_EXT_ACTIVE_F),
	FIELD(port_info, speed_ext_supported, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F),
	FIELD(port_info, speed_ext_enabled, IB_PORT_LINK_SPEED_EXT_ENABLED_F),
};

static const struct field sm_info_fields[] = {
	FIELD(sm_info, guid, IB_SMINFO_GUID_F),	   FIELD(sm_info, sm_key, IB_SMINFO_KEY_F),
	FIELD(sm_info, activity, IB_SMINFO_ACT_F), FIELD(sm_info, priority, IB_SMINFO_PRIO_F),
	FIELD(sm_info, state, IB_SMINFO_STATE_F),
};

static void decode(const struct field *fields, size_t count, void *info, const uint8_t *data)
{
	/* libibmad only reads the buffer, but does not declare it const. */
	uint8_t *buffer = UNCONST(uint8_t, data);

	for (const struct field *field = fields; field < fields + count; field++) {
		void *member = (char *)info + field->offset;

		if (field->size == sizeof(uint8_t))
			*(uint8_t *)member = (uint8_t)mad_get_field(buffer, 0, field->wire);
		else if (field->size == sizeof(uint16_t))
			*(uint16_t *)member = (uint16_t)mad_get_field(buffer, 0, field->wire);
		else if (field->size == sizeof(uint32_t))
			*(uint32_t *)member = mad_get_field(buffer, 0, field->wire);
		else
			*(uint64_t *)member = mad_get_field64(buffer, 0, field->wire);
	}
}

static void encode(const struct field *fields, size_t count, const void *info, uint8_t *data)
{
	for (const struct field *field = fields; field < fields + count; field++) {
		const void *member = (const char *)info + field->offset;

		if (field->size == sizeof(uint8_t))
			mad_set_field(data, 0, field->wire, *(const uint8_t *)member);
		else if (field->size == sizeof(uint16_t))
			mad_set_field(data, 0, field->wire, *(const uint16_t *)member);
		else if (field->size == sizeof(uint32_t))
			mad_set_field(data, 0, field->wire, *(const uint32_t *)member);
		else
			mad_set_field64(data, 0, field->wire, *(const uint64_t *)member);
	}
}

void node_info_decode(struct node_info *info, const uint8_t *data)
{
	memset(info, 0, sizeof(*info));
	decode(node_info_fields, ARRAY_SIZE(node_info_fields), info, data);
}

void node_info_encode(const struct node_info *info, uint8_t *data)
{
	encode(node_info_fields, ARRAY_SIZE(node_info_fields), info, data);
}

void switch_info_decode(struct switch_info *info, const uint8_t *data)
{
	memset(info, 0, sizeof(*info));
	decode(switch_info_fields, ARRAY_SIZE(switch_info_fields), info, data);
}

void switch_info_encode(const struct switch_info *info, uint8_t *data)
{
	encode(switch_info_fields, ARRAY_SIZE(switch_info_fields), info, data);
}

void port_info_decode(struct port_info *info, const uint8_t *data)
{
	decode(port_info_fields, ARRAY_SIZE(port_info_fields), info, data);
	info->speed_ext2_active = data[SPEED_EXT2_AT] >> 5 & 3;
	info->speed_ext2_supported = data[SPEED_EXT2_AT] >> 3 & 3;
	info->speed_ext2_enabled = data[SPEED_EXT2_AT] & 7;
	for (size_t i = 0; i < ARRAY_SIZE(other_port_bits); i++)
		info->other_bits[i] = data[other_port_bits[i].at] & other_port_bits[i].mask;
}

struct port_command port_command_decode(const uint8_t *data)
{
	static const struct field fields[] = {
		FIELD(port_command, lid, IB_PORT_LID_F),
		FIELD(port_command, sm_lid, IB_PORT_SMLID_F),
		FIELD(port_command, state, IB_PORT_STATE_F),
		FIELD(port_command, physical_state, IB_PORT_PHYS_STATE_F),
	};
	struct port_command command;

	decode(fields, ARRAY_SIZE(fields), &command, data);
	return command;
}

void port_info_encode(const struct port_info *info, uint8_t *data)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_port_bits); i++)
		data[other_port_bits[i].at] = info->other_bits[i];
	encode(port_info_fields, ARRAY_SIZE(port_info_fields), info, data);
	data[SPEED_EXT2_AT] =
		(uint8_t)((data[SPEED_EXT2_AT] & 0x80) | (info->speed_ext2_active & 3) << 5 |
			  (info->speed_ext2_supported & 3) << 3 | (info->speed_ext2_enabled & 7));
}

void sm_info_decode(struct sm_info *info, const uint8_t *data)
{
	decode(sm_info_fields, ARRAY_SIZE(sm_info_fields), info, data);
}

void sm_info_encode(const struct sm_info *info, uint8_t *data)
{
	encode(sm_info_fields, ARRAY_SIZE(sm_info_fields), info, data);
}
