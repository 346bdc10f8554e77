#include "sim/device/performance.h"

#include <infiniband/mad.h>
#include <string.h>

#include "base/alloc.h"

enum {
	ALL_PORTS = 0xff,
	CAN_SELECT_ALL_PORTS = 1 << 8,
	HAS_EXTENDED_COUNTERS = 1 << 9,
	HAS_TRANSMIT_WAIT = 1 << 12,
	RESPONSE_TIME = 16,
	/* With QUIRK_REDIRECTS_COUNTERS. */
	REDIRECT_QP = 0x4a,
	REDIRECT_Q_KEY = 0x1d1ec7,
};

static const struct {
	enum MAD_FIELDS field;
	unsigned int bits;
} basic_counters[LAB_COUNTERS] = {
	[LAB_SYMBOL_ERRORS] = { IB_PC_ERR_SYM_F, 16 },
	[LAB_LINK_RECOVERIES] = { IB_PC_LINK_RECOVERS_F, 8 },
	[LAB_LINK_DOWNS] = { IB_PC_LINK_DOWNED_F, 8 },
	[LAB_RECEIVE_ERRORS] = { IB_PC_ERR_RCV_F, 16 },
	[LAB_REMOTE_PHYSICAL_ERRORS] = { IB_PC_ERR_PHYSRCV_F, 16 },
	[LAB_RELAY_ERRORS] = { IB_PC_ERR_SWITCH_REL_F, 16 },
	[LAB_TRANSMIT_DISCARDS] = { IB_PC_XMT_DISCARDS_F, 16 },
	[LAB_TRANSMIT_CONSTRAINT_ERRORS] = { IB_PC_ERR_XMTCONSTR_F, 8 },
	[LAB_RECEIVE_CONSTRAINT_ERRORS] = { IB_PC_ERR_RCVCONSTR_F, 8 },
	[LAB_INTEGRITY_ERRORS] = { IB_PC_ERR_LOCALINTEG_F, 4 },
	[LAB_BUFFER_OVERRUNS] = { IB_PC_ERR_EXCESS_OVR_F, 4 },
	[LAB_VL15_DROPS] = { IB_PC_VL15_DROPPED_F, 16 },
	[LAB_TRANSMIT_DATA] = { IB_PC_XMT_BYTES_F, 32 },
	[LAB_RECEIVE_DATA] = { IB_PC_RCV_BYTES_F, 32 },
	[LAB_TRANSMIT_PACKETS] = { IB_PC_XMT_PKTS_F, 32 },
	[LAB_RECEIVE_PACKETS] = { IB_PC_RCV_PKTS_F, 32 },
	[LAB_TRANSMIT_WAIT] = { IB_PC_XMT_WAIT_F, 32 },
};

/* In the order of the select bits. MADs are all the traffic there is, so none is multicast. */
static const struct {
	enum MAD_FIELDS field;
	enum lab_counter counter;
} extended_counters[] = {
	{ IB_PC_EXT_XMT_BYTES_F, LAB_TRANSMIT_DATA },
	{ IB_PC_EXT_RCV_BYTES_F, LAB_RECEIVE_DATA },
	{ IB_PC_EXT_XMT_PKTS_F, LAB_TRANSMIT_PACKETS },
	{ IB_PC_EXT_RCV_PKTS_F, LAB_RECEIVE_PACKETS },
	{ IB_PC_EXT_XMT_UPKTS_F, LAB_TRANSMIT_PACKETS },
	{ IB_PC_EXT_RCV_UPKTS_F, LAB_RECEIVE_PACKETS },
};

struct port_range {
	struct lab_port *first, *last;
};

const char *lab_counter_name(enum lab_counter counter)
{
	return mad_field_name(basic_counters[counter].field);
}

static uint16_t capabilities(const struct lab_node *node)
{
	if (!node->profile->extended_counters)
		return 0;
	return HAS_EXTENDED_COUNTERS | HAS_TRANSMIT_WAIT |
	       (node_is_switch(node) ? CAN_SELECT_ALL_PORTS : 0);
}

static bool select_ports(const struct lab_port *arrival, unsigned int number,
			 struct port_range *range)
{
	struct lab_node *node = arrival->node;

	if (number == ALL_PORTS && capabilities(node) & CAN_SELECT_ALL_PORTS) {
		*range = (struct port_range){ node->ports + 1,
					      node->ports + node->spec->port_count };
		return true;
	}
	if (number > node->spec->port_count)
		return false;
	range->first = range->last = number ? &node->ports[number] : port_owner(arrival);
	return !port_is_base_port0(range->first);
}

static uint64_t read_counter(const struct port_range *range, unsigned int counter, bool reset)
{
	uint64_t sum = 0;

	for (struct lab_port *port = range->first; port <= range->last; port++) {
		if (reset)
			port->counters[counter] = 0;
		sum += MIN(port->counters[counter], UINT64_MAX - sum);
	}
	return sum;
}

static void fill_basic(const struct port_range *range, uint32_t reset_bits, uint8_t *data)
{
	for (unsigned int counter = 0; counter < LAB_COUNTERS; counter++) {
		uint64_t value = read_counter(range, counter, reset_bits >> counter & 1);
		uint64_t ceiling = ((uint64_t)1 << basic_counters[counter].bits) - 1;

		if (counter != LAB_TRANSMIT_WAIT ||
		    capabilities(range->first->node) & HAS_TRANSMIT_WAIT)
			mad_set_field(data, 0, basic_counters[counter].field,
				      (uint32_t)MIN(value, ceiling));
	}
}

static void fill_extended(const struct port_range *range, uint32_t reset_bits, uint8_t *data)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(extended_counters); i++)
		mad_set_field64(
			data, 0, extended_counters[i].field,
			read_counter(range, extended_counters[i].counter, reset_bits >> i & 1));
}

static uint16_t serve_counters(const struct lab_port *arrival, const struct mad_header *header,
			       uint8_t *data)
{
	uint32_t number = mad_get_field(data, 0, IB_PC_PORT_SELECT_F);
	uint32_t select = mad_get_field(data, 0, IB_PC_COUNTER_SELECT_F);
	uint32_t reset_bits = select | mad_get_field(data, 0, IB_PC_COUNTER_SELECT2_F) << 16;
	struct port_range range;

	if (!select_ports(arrival, number, &range))
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	if (header->method != UMAD_METHOD_SET)
		reset_bits = 0;
	memset(data, 0, IB_PC_DATA_SZ);
	mad_set_field(data, 0, IB_PC_PORT_SELECT_F, number);
	mad_set_field(data, 0, IB_PC_COUNTER_SELECT_F, select);
	if (header->attribute == IB_GSI_PORT_COUNTERS)
		fill_basic(&range, reset_bits, data);
	else
		fill_extended(&range, reset_bits, data);
	return UMAD_STATUS_SUCCESS;
}

static uint16_t execute(const struct lab_port *arrival, const struct mad_header *header,
			uint8_t *data)
{
	if (header->base_version != UMAD_BASE_VERSION || header->class_version != 1)
		return UMAD_STATUS_BAD_VERSION;
	if (header->method != UMAD_METHOD_GET && header->method != UMAD_METHOD_SET)
		return UMAD_STATUS_METHOD_NOT_SUPPORTED;
	if (header->attribute == IB_GSI_PORT_COUNTERS ||
	    (header->attribute == IB_GSI_PORT_COUNTERS_EXT &&
	     capabilities(arrival->node) & HAS_EXTENDED_COUNTERS))
		return serve_counters(arrival, header, data);
	if (header->attribute != UMAD_ATTR_CLASS_PORT_INFO || header->method != UMAD_METHOD_GET)
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	memset(data, 0, IB_PC_DATA_SZ);
	mad_set_field(data, 0, IB_CPI_BASEVER_F, UMAD_BASE_VERSION);
	mad_set_field(data, 0, IB_CPI_CLASSVER_F, 1);
	mad_set_field(data, 0, IB_CPI_CAPMASK_F, capabilities(arrival->node));
	mad_set_field(data, 0, IB_CPI_RESP_TIME_VALUE_F, RESPONSE_TIME);
	return UMAD_STATUS_SUCCESS;
}

static uint16_t redirect(const struct packet *packet, uint8_t *data)
{
	memset(data, 0, IB_PC_DATA_SZ);
	mad_set_field(data, 0, IB_CPI_BASEVER_F, UMAD_BASE_VERSION);
	mad_set_field(data, 0, IB_CPI_CLASSVER_F, 1);
	mad_set_field(data, 0, IB_CPI_REDIRECT_LID_F, port_owner(packet->port)->info.lid);
	mad_set_field(data, 0, IB_CPI_REDIRECT_PKEY_F, PKEY_DEFAULT);
	mad_set_field(data, 0, IB_CPI_REDIRECT_QP_F, REDIRECT_QP);
	mad_set_field(data, 0, IB_CPI_REDIRECT_QKEY_F, REDIRECT_Q_KEY);
	return UMAD_STATUS_REDIRECT;
}

void performance_serve(struct packet *packet)
{
	struct mad_header header = mad_header_decode(packet->mad);
	uint8_t *data = packet->mad + IB_PC_DATA_OFFS;
	bool redirects = packet->port->node->quirks & QUIRK_REDIRECTS_COUNTERS;
	bool is_redirected =
		redirects && packet->qpn == REDIRECT_QP && packet->qkey == REDIRECT_Q_KEY;

	if (packet->port->node->mute || (packet->qpn > 1 && !is_redirected))
		return;
	header.status = redirects && !is_redirected ? redirect(packet, data) :
						      execute(packet->port, &header, data);
	header.method = UMAD_METHOD_GET_RESP;
	mad_header_encode(&header, packet->mad);
	packet_send_back(packet);
}
