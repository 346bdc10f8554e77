#include "mad/smp.h"

#include <string.h>

#include "base/alloc.h"
#include "mad/vendor.h"
#include "mad/virtualization.h"

static void init(uint8_t *mad, uint8_t class, uint8_t method, uint16_t attribute, uint32_t modifier,
		 uint64_t m_key)
{
	struct mad_header header = {
		.base_version = UMAD_BASE_VERSION,
		.class = class,
		.class_version = 1,
		.method = method,
		.attribute = attribute,
		.modifier = modifier,
	};

	memset(mad, 0, MAD_BYTES);
	mad_header_encode(&header, mad);
	wire_put64(mad + SMP_M_KEY_AT, m_key);
}

void smp_init_directed(uint8_t *mad, const struct smp_path *path, uint8_t method,
		       uint16_t attribute, uint32_t modifier, uint64_t m_key)
{
	init(mad, UMAD_CLASS_SUBN_DIRECTED_ROUTE, method, attribute, modifier, m_key);
	mad[SMP_HOP_COUNT_AT] = path->hops;
	wire_put16(mad + SMP_DR_SLID_AT, MAD_PERMISSIVE_LID);
	wire_put16(mad + SMP_DR_DLID_AT, MAD_PERMISSIVE_LID);
	memcpy(mad + SMP_INITIAL_PATH_AT + 1, path->ports + 1, path->hops);
}

void smp_init_lid_routed(uint8_t *mad, uint8_t method, uint16_t attribute, uint32_t modifier,
			 uint64_t m_key)
{
	init(mad, UMAD_CLASS_SUBN_LID_ROUTED, method, attribute, modifier, m_key);
}

void smp_make_response(uint8_t *mad, uint16_t status)
{
	struct mad_header header = mad_header_decode(mad);

	header.method = UMAD_METHOD_GET_RESP;
	header.status = status;
	if (header.class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		header.status |= UMAD_SMP_DIRECTION;
	mad_header_encode(&header, mad);
}

const char *smp_attribute_name(uint16_t attribute)
{
	static const struct {
		uint16_t attribute;
		const char *name;
	} names[] = {
		{ UMAD_ATTR_NOTICE, "Notice" },
		{ UMAD_SM_ATTR_NODE_DESC, "NodeDescription" },
		{ UMAD_SM_ATTR_NODE_INFO, "NodeInfo" },
		{ UMAD_SM_ATTR_SWITCH_INFO, "SwitchInfo" },
		{ UMAD_SM_ATTR_GUID_INFO, "GUIDInfo" },
		{ UMAD_SM_ATTR_PORT_INFO, "PortInfo" },
		{ UMAD_SM_ATTR_PKEY_TABLE, "P_KeyTable" },
		{ UMAD_SM_ATTR_SLVL_TABLE, "SLtoVLMappingTable" },
		{ UMAD_SM_ATTR_VL_ARB_TABLE, "VLArbitrationTable" },
		{ UMAD_SM_ATTR_LINEAR_FT, "LinearForwardingTable" },
		{ UMAD_SM_ATTR_MCAST_FT, "MulticastForwardingTable" },
		{ UMAD_SM_ATTR_SM_INFO, "SMInfo" },
		{ UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, "MlnxExtPortInfo" },
		{ VENDOR_ATTR_GENERAL_INFO, "GeneralInfo" },
		{ VENDOR_ATTR_AR_INFO, "ARInfo" },
		{ VENDOR_ATTR_PRIVATE_LFT_INFO, "PrivateLFTInfo" },
		{ VENDOR_ATTR_EXTENDED_NODE_INFO, "ExtendedNodeInfo" },
		{ VENDOR_ATTR_VIRTUALIZATION_INFO, "VirtualizationInfo" },
		{ VENDOR_ATTR_VPORT_INFO, "VPortInfo" },
		{ VENDOR_ATTR_VNODE_INFO, "VNodeInfo" },
		{ VENDOR_ATTR_VPORT_STATE, "VPortState" },
		{ VENDOR_ATTR_VNODE_DESCRIPTION, "VNodeDescription" },
		{ VENDOR_ATTR_VPORT_PKEY_TABLE, "VPortPKeyTable" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].attribute == attribute)
			return names[i].name;
	return NULL;
}
