/*
 * The subnet management attributes that have fields, in host order. Each decodes from, and
 * encodes over, 64 bytes of SMP data; encoding leaves reserved bits as they are. Values are the
 * wire's codes.
 */
#ifndef MAD_ATTRIBUTES_H
#define MAD_ATTRIBUTES_H

#include "mad/smp.h"

struct node_info {
	uint64_t system_guid, node_guid, port_guid;
	uint32_t revision, vendor_id;
	uint16_t partition_cap, device_id;
	uint8_t base_version, class_version, type, port_count, local_port;
};

struct switch_info {
	uint16_t lft_cap, random_cap, mft_cap, lft_top, mft_top;
	uint16_t lids_per_port, enforcement_cap;
	uint8_t default_port, default_multicast_port, default_multicast_other_port;
	uint8_t life_time, port_state_change, optimized_sl2vl;
	uint8_t enforces_inbound, enforces_outbound, filters_raw_inbound, filters_raw_outbound;
	uint8_t enhanced_port0;
};

/* In a Set, 0 leaves either state alone. */
enum port_state { PORT_DOWN = 1, PORT_INIT, PORT_ARMED, PORT_ACTIVE };
enum physical_state {
	PHYSICAL_SLEEP = 1,
	PHYSICAL_POLLING,
	PHYSICAL_DISABLED,
	PHYSICAL_TRAINING,
	PHYSICAL_LINK_UP,
};

enum port_capability {
	PORT_CAP_IS_SM = 1 << 1,
	PORT_CAP_TRAPS = 1 << 3,
	PORT_CAP_SL_MAPPING = 1 << 6,
	PORT_CAP_SM_DISABLED = 1 << 10,
	PORT_CAP_EXTENDED_SPEEDS = 1 << 14,
	PORT_CAP_MASK2 = 1 << 15,
	PORT_CAP_CAPABILITY_NOTICE = 1 << 22,
	PORT_CAP_CLIENT_REREGISTER = 1 << 25,
	PORT_CAP_OTHER_CHANGE_NOTICE = 1 << 26,
	PORT_CAP_MFT_TOP = 1 << 30,
};

enum port_capability2 {
	PORT_CAP2_WIDTH_2X = 1 << 4,
	PORT_CAP2_HDR = 1 << 5,
	PORT_CAP2_NDR = 1 << 10,
	PORT_CAP2_EXTENDED_SPEEDS2 = 1 << 11,
	PORT_CAP2_XDR = 1 << 12,
};

/* SMSupportsExtendedSpeeds, in PortInfo's modifier. */
#define PORT_INFO_EXTENDED_SPEEDS 0x80000000U

struct port_info {
	uint64_t m_key, gid_prefix;
	uint32_t capabilities, round_trip;
	uint16_t lid, sm_lid, diag_code, m_key_lease, capabilities2, max_credit_hint;
	uint16_t m_key_violations, p_key_violations, q_key_violations;
	uint8_t local_port, state, physical_state, link_down_default;
	uint8_t width_enabled, width_supported, width_active;
	uint8_t speed_enabled, speed_supported, speed_active;
	uint8_t speed_ext_enabled, speed_ext_supported, speed_ext_active;
	uint8_t speed_ext2_enabled, speed_ext2_supported, speed_ext2_active;
	uint8_t m_key_protection, lmc, sm_sl, neighbor_mtu, mtu_cap, init_type, init_type_reply;
	uint8_t vl_cap, operational_vls, vl_high_limit, vlarb_high_cap, vlarb_low_cap;
	uint8_t vl_stall_count, hoq_life;
	uint8_t enforce_inbound, enforce_outbound, filter_raw_inbound, filter_raw_outbound;
	uint8_t guid_cap, client_reregister, multicast_trap_suppression;
	uint8_t subnet_timeout, response_time, physical_error_limit, overrun_limit;
	/* The bits that we do not decode. A Set writes them back: newer devices may use them. */
	uint8_t other_bits[4];
};

/* The fields of a PortInfo that show whether a Set took effect. They are much quicker to decode. */
struct port_command {
	uint16_t lid, sm_lid;
	uint8_t state, physical_state;
};

enum sm_state { SM_NOT_ACTIVE, SM_DISCOVERING, SM_STANDBY, SM_MASTER };
/* The modifier of Set(SMInfo). */
enum sm_control { SM_HANDOVER = 1, SM_ACKNOWLEDGE, SM_DISABLE, SM_GO_STANDBY, SM_DISCOVER };

struct sm_info {
	uint64_t guid, sm_key;
	uint32_t activity;
	uint8_t priority, state;
};

/* Decoding a NodeInfo or SwitchInfo clears the padding too, since views compare them as bytes. */
void node_info_decode(struct node_info *info, const uint8_t *data);
void node_info_encode(const struct node_info *info, uint8_t *data);
void switch_info_decode(struct switch_info *info, const uint8_t *data);
void switch_info_encode(const struct switch_info *info, uint8_t *data);
void port_info_decode(struct port_info *info, const uint8_t *data);
struct port_command port_command_decode(const uint8_t *data);
void port_info_encode(const struct port_info *info, uint8_t *data);
void sm_info_decode(struct sm_info *info, const uint8_t *data);
void sm_info_encode(const struct sm_info *info, uint8_t *data);

/* Data VLs for a VLCap or OperationalVLs code. A code that is not defined counts as one VL. */
static inline uint8_t vl_count_from_code(uint8_t code)
{
	if (code == 5)
		return 15;
	return code >= 1 && code <= 4 ? (uint8_t)(1U << (code - 1)) : 1;
}

#endif
