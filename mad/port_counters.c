#include "mad/port_counters.h"

#include <infiniband/mad.h>

#include "base/alloc.h"

enum {
	CAN_WIDE = 1 << 9,
	CAN_WIDE_WITHOUT_IETF = 1 << 10, /* lacks only the unicast and multicast packet counts */
	CAN_TRANSMIT_WAIT = 1 << 12,
	CAN2_ALL_WIDE = 1 << 1,
	/* CapabilityMask2 shares a word with RespTimeValue. */
	CAPABILITIES2_AT = IB_PC_DATA_OFFS + 4,
	RESPONSE_TIME_BITS = 5,
	REDIRECT_GUID_AT = IB_PC_DATA_OFFS + 16, /* the second half of RedirectGID */

	ALL_COUNTERS = (1 << PORT_COUNTERS) - 1,
	TRAFFIC_COUNTERS = 15 << COUNTER_TRANSMIT_DATA,
};

static const struct {
	const char *name;
	unsigned int narrow_bits;
	enum MAD_FIELDS narrow, wide;
} counters[PORT_COUNTERS] = {
	{ "SymbolErrorCounter", 16, IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F },
	{ "LinkErrorRecoveryCounter", 8, IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F },
	{ "LinkDownedCounter", 8, IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F },
	{ "PortRcvErrors", 16, IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F },
	{ "PortRcvRemotePhysicalErrors", 16, IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F },
	{ "PortRcvSwitchRelayErrors", 16, IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F },
	{ "PortXmitDiscards", 16, IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F },
	{ "PortXmitConstraintErrors", 8, IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F },
	{ "PortRcvConstraintErrors", 8, IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F },
	{ "LocalLinkIntegrityErrors", 4, IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F },
	{ "ExcessiveBufferOverrunErrors", 4, IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F },
	{ "VL15Dropped", 16, IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F },
	{ "PortXmitData", 32, IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F },
	{ "PortRcvData", 32, IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F },
	{ "PortXmitPkts", 32, IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F },
	{ "PortRcvPkts", 32, IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F },
	{ "PortXmitWait", 32, IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F },
};

const char *port_counter_name(enum port_counter counter)
{
	return counters[counter].name;
}

uint64_t port_counter_narrow_max(enum port_counter counter)
{
	return ((uint64_t)1 << counters[counter].narrow_bits) - 1;
}

static void make_request(uint8_t *mad, uint8_t method, enum counter_attribute attribute,
			 uint8_t port)
{
	struct mad_header header = {
		.base_version = UMAD_BASE_VERSION,
		.class = UMAD_CLASS_PERF_MGMT,
		.class_version = 1,
		.method = method,
		.attribute = (uint16_t)attribute,
	};

	mad_header_encode(&header, mad);
	if (attribute != COUNTERS_CLASS_INFO)
		mad_set_field(mad, IB_PC_DATA_OFFS, IB_PC_PORT_SELECT_F, port);
}

void port_counters_get(uint8_t *mad, enum counter_attribute attribute, uint8_t port)
{
	make_request(mad, UMAD_METHOD_GET, attribute, port);
}

void port_counters_clear_narrow(uint8_t *mad, uint8_t port, uint32_t selected)
{
	make_request(mad, UMAD_METHOD_SET, COUNTERS_NARROW, port);
	mad_set_field(mad, IB_PC_DATA_OFFS, IB_PC_COUNTER_SELECT_F, selected & UINT16_MAX);
	mad_set_field(mad, IB_PC_DATA_OFFS, IB_PC_COUNTER_SELECT2_F, selected >> 16);
}

static uint32_t get_field(const uint8_t *mad, enum MAD_FIELDS field)
{
	return mad_get_field(UNCONST(uint8_t, mad), IB_PC_DATA_OFFS, field);
}

struct counter_sources port_counters_sources(const uint8_t *mad)
{
	uint32_t able = mad ? get_field(mad, IB_CPI_CAPMASK_F) : 0;
	uint32_t able2 = mad ? wire_get32(mad + CAPABILITIES2_AT) >> RESPONSE_TIME_BITS : 0;
	uint32_t offered = ALL_COUNTERS, wide = 0;

	if (!(able & CAN_TRANSMIT_WAIT))
		offered &= ~(1U << COUNTER_TRANSMIT_WAIT);
	if (able & (CAN_WIDE | CAN_WIDE_WITHOUT_IETF))
		wide = able2 & CAN2_ALL_WIDE ? ALL_COUNTERS : TRAFFIC_COUNTERS;
	return (struct counter_sources){ .narrow = offered & ~wide, .wide = wide };
}

struct agent_redirect port_counters_redirect(const uint8_t *mad)
{
	return (struct agent_redirect){
		.port_guid = wire_get64(mad + REDIRECT_GUID_AT),
		.qpn = get_field(mad, IB_CPI_REDIRECT_QP_F),
		.qkey = get_field(mad, IB_CPI_REDIRECT_QKEY_F),
		.lid = (uint16_t)get_field(mad, IB_CPI_REDIRECT_LID_F),
		.pkey = (uint16_t)get_field(mad, IB_CPI_REDIRECT_PKEY_F),
		.sl = (uint8_t)get_field(mad, IB_CPI_REDIRECT_SL_F),
	};
}

uint8_t port_counters_port(const uint8_t *mad)
{
	return (uint8_t)get_field(mad, IB_PC_PORT_SELECT_F);
}

uint64_t port_counters_value(const uint8_t *mad, enum port_counter counter)
{
	if (mad_header_decode(mad).attribute == COUNTERS_NARROW)
		return get_field(mad, counters[counter].narrow);
	return mad_get_field64(UNCONST(uint8_t, mad), IB_PC_DATA_OFFS, counters[counter].wide);
}
