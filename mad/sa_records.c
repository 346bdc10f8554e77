#include "mad/sa_records.h"

#include "base/alloc.h"

/* clang-format off */
#define FIELD(name, bits) { name, bits, SA_RULE_EQUAL, 0 }
#define RESERVED(bits) { "reserved", bits, SA_RULE_IGNORED, 0 }
#define PKEY(name) { name, 16, SA_RULE_PKEY, 0 }
#define SELECTED(name, rule) { name "Selector", 2, SA_RULE_IGNORED, 0 }, { name, 6, rule, 0 }
#define LAYOUT(attribute, bytes, fields) { attribute, bytes, fields, ARRAY_SIZE(fields) }
/* clang-format on */

static const struct sa_field class_port_info_fields[] = {
	FIELD("BaseVersion", 8),      FIELD("ClassVersion", 8),	  FIELD("CapabilityMask", 16),
	FIELD("CapabilityMask2", 27), FIELD("RespTimeValue", 5),  FIELD("RedirectGID", 128),
	FIELD("RedirectTC", 8),	      FIELD("RedirectSL", 4),	  FIELD("RedirectFL", 20),
	FIELD("RedirectLID", 16),     FIELD("RedirectP_Key", 16), RESERVED(8),
	FIELD("RedirectQP", 24),      FIELD("RedirectQ_Key", 32), FIELD("TrapGID", 128),
	FIELD("TrapTC", 8),	      FIELD("TrapSL", 4),	  FIELD("TrapFL", 20),
	FIELD("TrapLID", 16),	      FIELD("TrapP_Key", 16),	  FIELD("TrapHL", 8),
	FIELD("TrapQP", 24),	      FIELD("TrapQ_Key", 32),
};
const struct sa_layout sa_class_port_info_layout =
	LAYOUT(UMAD_ATTR_CLASS_PORT_INFO, 72, class_port_info_fields);

static const struct sa_field node_fields[] = {
	FIELD("LID", 16),
	RESERVED(16),
	FIELD("BaseVersion", 8),
	FIELD("ClassVersion", 8),
	FIELD("NodeType", 8),
	FIELD("NumPorts", 8),
	FIELD("SystemImageGUID", 64),
	FIELD("NodeGUID", 64),
	FIELD("PortGUID", 64),
	FIELD("PartitionCap", 16),
	FIELD("DeviceID", 16),
	FIELD("Revision", 32),
	FIELD("LocalPortNum", 8),
	FIELD("VendorID", 24),
	FIELD("NodeDescription", 512),
};
const struct sa_layout sa_node_layout = LAYOUT(UMAD_SA_ATTR_NODE_REC, 112, node_fields);

static const struct sa_field port_fields[] = {
	FIELD("EndportLID", 16),
	FIELD("PortNum", 8),
	{ "Options", 8, SA_RULE_IGNORED, 0 },
	FIELD("M_Key", 64),
	FIELD("GIDPrefix", 64),
	FIELD("LID", 16),
	FIELD("MasterSMLID", 16),
	FIELD("CapabilityMask", 32),
	FIELD("DiagCode", 16),
	FIELD("M_KeyLeasePeriod", 16),
	FIELD("LocalPortNum", 8),
	FIELD("LinkWidthEnabled", 8),
	FIELD("LinkWidthSupported", 8),
	FIELD("LinkWidthActive", 8),
	FIELD("LinkSpeedSupported", 4),
	FIELD("PortState", 4),
	FIELD("PortPhysicalState", 4),
	FIELD("LinkDownDefaultState", 4),
	FIELD("M_KeyProtectBits", 2),
	RESERVED(3),
	FIELD("LMC", 3),
	FIELD("LinkSpeedActive", 4),
	FIELD("LinkSpeedEnabled", 4),
	FIELD("NeighborMTU", 4),
	FIELD("MasterSMSL", 4),
	FIELD("VLCap", 4),
	FIELD("InitType", 4),
	FIELD("VLHighLimit", 8),
	FIELD("VLArbitrationHighCap", 8),
	FIELD("VLArbitrationLowCap", 8),
	FIELD("InitTypeReply", 4),
	FIELD("MTUCap", 4),
	FIELD("VLStallCount", 3),
	FIELD("HOQLife", 5),
	FIELD("OperationalVLs", 4),
	FIELD("PartitionEnforcementInbound", 1),
	FIELD("PartitionEnforcementOutbound", 1),
	FIELD("FilterRawInbound", 1),
	FIELD("FilterRawOutbound", 1),
	FIELD("M_KeyViolations", 16),
	FIELD("P_KeyViolations", 16),
	FIELD("Q_KeyViolations", 16),
	FIELD("GUIDCap", 8),
	FIELD("ClientReregister", 1),
	RESERVED(2),
	FIELD("SubnetTimeOut", 5),
	RESERVED(3),
	FIELD("RespTimeValue", 5),
	FIELD("LocalPhyErrors", 4),
	FIELD("OverrunErrors", 4),
	FIELD("MaxCreditHint", 16),
	RESERVED(8),
	FIELD("LinkRoundTripLatency", 24),
	FIELD("CapabilityMask2", 16),
	FIELD("LinkSpeedExtActive", 4),
	FIELD("LinkSpeedExtSupported", 4),
	RESERVED(3),
	FIELD("LinkSpeedExtEnabled", 5),
};
const struct sa_layout sa_port_layout = LAYOUT(UMAD_SA_ATTR_PORT_INFO_REC, 72, port_fields);

static const struct sa_field sl2vl_fields[] = {
	FIELD("LID", 16), FIELD("InputPortNum", 8),	   FIELD("OutputPortNum", 8),
	RESERVED(32),	  FIELD("SLtoVLMappingTable", 64),
};
const struct sa_layout sa_sl2vl_layout = LAYOUT(UMAD_SA_ATTR_SLVL_REC, 16, sl2vl_fields);

static const struct sa_field switch_fields[] = {
	FIELD("LID", 16),
	RESERVED(16),
	FIELD("LinearFDBCap", 16),
	FIELD("RandomFDBCap", 16),
	FIELD("MulticastFDBCap", 16),
	FIELD("LinearFDBTop", 16),
	FIELD("DefaultPort", 8),
	FIELD("DefaultMulticastPrimaryPort", 8),
	FIELD("DefaultMulticastNotPrimaryPort", 8),
	FIELD("LifeTimeValue", 5),
	FIELD("PortStateChange", 1),
	FIELD("OptimizedSLtoVLMappingProgramming", 2),
	FIELD("LIDsPerPort", 16),
	FIELD("PartitionEnforcementCap", 16),
	FIELD("InboundEnforcementCap", 1),
	FIELD("OutboundEnforcementCap", 1),
	FIELD("FilterRawInboundCap", 1),
	FIELD("FilterRawOutboundCap", 1),
	FIELD("EnhancedPort0", 1),
	RESERVED(11),
	FIELD("MulticastFDBTop", 16),
};
const struct sa_layout sa_switch_layout = LAYOUT(UMAD_SA_ATTR_SWITCH_INFO_REC, 24, switch_fields);

static const struct sa_field lft_fields[] = {
	FIELD("LID", 16),
	FIELD("BlockNum", 16),
	RESERVED(32),
	FIELD("LinearForwardingTable", 512),
};
const struct sa_layout sa_lft_layout = LAYOUT(UMAD_SA_ATTR_LINEAR_FT_REC, 72, lft_fields);

static const struct sa_field mft_fields[] = {
	FIELD("LID", 16),     FIELD("Position", 4), RESERVED(3),
	FIELD("BlockNum", 9), RESERVED(32),	    FIELD("MulticastForwardingTable", 512),
};
const struct sa_layout sa_mft_layout = LAYOUT(UMAD_SA_ATTR_MCAST_FT_REC, 72, mft_fields);

static const struct sa_field manager_fields[] = {
	FIELD("LID", 16),      RESERVED(16),	     FIELD("GUID", 64),	  FIELD("SM_Key", 64),
	FIELD("ActCount", 32), FIELD("Priority", 4), FIELD("SMState", 4),
};
const struct sa_layout sa_manager_layout = LAYOUT(UMAD_SA_ATTR_SM_INFO_REC, 32, manager_fields);

static const struct sa_field link_fields[] = {
	FIELD("FromLID", 16),
	FIELD("FromPort", 8),
	FIELD("ToPort", 8),
	FIELD("ToLID", 16),
};
const struct sa_layout sa_link_layout = LAYOUT(UMAD_SA_ATTR_LINK_REC, 8, link_fields);

static const struct sa_field guid_fields[] = {
	FIELD("LID", 16),   FIELD("BlockNum", 8), RESERVED(8),	      RESERVED(32),
	FIELD("GUID0", 64), FIELD("GUID1", 64),	  FIELD("GUID2", 64), FIELD("GUID3", 64),
	FIELD("GUID4", 64), FIELD("GUID5", 64),	  FIELD("GUID6", 64), FIELD("GUID7", 64),
};
const struct sa_layout sa_guid_layout = LAYOUT(UMAD_SA_ATTR_GUID_INFO_REC, 72, guid_fields);

static const struct sa_field service_fields[] = {
	FIELD("ServiceID", 64),	      FIELD("ServiceGID", 128),
	PKEY("ServiceP_Key"),	      RESERVED(16),
	FIELD("ServiceLease", 32),    FIELD("ServiceKey", 128),
	FIELD("ServiceName", 512),    FIELD("ServiceData8.1", 8),
	FIELD("ServiceData8.2", 8),   FIELD("ServiceData8.3", 8),
	FIELD("ServiceData8.4", 8),   FIELD("ServiceData8.5", 8),
	FIELD("ServiceData8.6", 8),   FIELD("ServiceData8.7", 8),
	FIELD("ServiceData8.8", 8),   FIELD("ServiceData8.9", 8),
	FIELD("ServiceData8.10", 8),  FIELD("ServiceData8.11", 8),
	FIELD("ServiceData8.12", 8),  FIELD("ServiceData8.13", 8),
	FIELD("ServiceData8.14", 8),  FIELD("ServiceData8.15", 8),
	FIELD("ServiceData8.16", 8),  FIELD("ServiceData16.1", 16),
	FIELD("ServiceData16.2", 16), FIELD("ServiceData16.3", 16),
	FIELD("ServiceData16.4", 16), FIELD("ServiceData16.5", 16),
	FIELD("ServiceData16.6", 16), FIELD("ServiceData16.7", 16),
	FIELD("ServiceData16.8", 16), FIELD("ServiceData32.1", 32),
	FIELD("ServiceData32.2", 32), FIELD("ServiceData32.3", 32),
	FIELD("ServiceData32.4", 32), FIELD("ServiceData64.1", 64),
	FIELD("ServiceData64.2", 64),
};
const struct sa_layout sa_service_layout = LAYOUT(UMAD_SA_ATTR_SERVICE_REC, 176, service_fields);

static const struct sa_field pkey_fields[] = {
	FIELD("LID", 16), FIELD("BlockNum", 16),    FIELD("PortNum", 8),
	RESERVED(24),	  FIELD("P_KeyTable", 512),
};
const struct sa_layout sa_pkey_layout = LAYOUT(UMAD_SA_ATTR_PKEY_TABLE_REC, 72, pkey_fields);

/* Most queries are for this record, so its fields have their first bits. */
static const struct sa_field path_fields[] = {
	{ "ServiceID8MSB", 8, SA_RULE_EQUAL, 0 },
	{ "ServiceID56LSB", 56, SA_RULE_EQUAL, 8 },
	{ "DGID", 128, SA_RULE_EQUAL, 64 },
	{ "SGID", 128, SA_RULE_EQUAL, 192 },
	{ "DLID", 16, SA_RULE_EQUAL, 320 },
	{ "SLID", 16, SA_RULE_EQUAL, 336 },
	{ "RawTraffic", 1, SA_RULE_EQUAL, 352 },
	{ "reserved", 3, SA_RULE_IGNORED, 353 },
	{ "FlowLabel", 20, SA_RULE_EQUAL, 356 },
	{ "HopLimit", 8, SA_RULE_EQUAL, 376 },
	{ "TClass", 8, SA_RULE_EQUAL, 384 },
	{ "Reversible", 1, SA_RULE_EQUAL, 392 },
	{ "NumbPath", 7, SA_RULE_EQUAL, 393 },
	{ "P_Key", 16, SA_RULE_PKEY, 400 },
	{ "QoSClass", 12, SA_RULE_EQUAL, 416 },
	{ "SL", 4, SA_RULE_EQUAL, 428 },
	{ "MTUSelector", 2, SA_RULE_IGNORED, 432 },
	{ "MTU", 6, SA_RULE_SELECTED_MTU, 434 },
	{ "RateSelector", 2, SA_RULE_IGNORED, 440 },
	{ "Rate", 6, SA_RULE_SELECTED_RATE, 442 },
	{ "PacketLifeTimeSelector", 2, SA_RULE_IGNORED, 448 },
	{ "PacketLifeTime", 6, SA_RULE_SELECTED_LIFE, 450 },
	{ "Preference", 8, SA_RULE_EQUAL, 456 },
};
const struct sa_layout sa_path_layout = LAYOUT(UMAD_SA_ATTR_PATH_REC, 64, path_fields);

static const struct sa_field vlarb_fields[] = {
	FIELD("LID", 16), FIELD("OutputPortNum", 8),	    FIELD("BlockNum", 8),
	RESERVED(32),	  FIELD("VLArbitrationTable", 512),
};
const struct sa_layout sa_vlarb_layout = LAYOUT(UMAD_SA_ATTR_VL_ARB_REC, 72, vlarb_fields);

static const struct sa_field member_fields[] = {
	FIELD("MGID", 128),
	FIELD("PortGID", 128),
	FIELD("Q_Key", 32),
	FIELD("MLID", 16),
	SELECTED("MTU", SA_RULE_SELECTED_MTU),
	FIELD("TClass", 8),
	PKEY("P_Key"),
	SELECTED("Rate", SA_RULE_SELECTED_RATE),
	SELECTED("PacketLifeTime", SA_RULE_SELECTED_LIFE),
	FIELD("SL", 4),
	FIELD("FlowLabel", 20),
	FIELD("HopLimit", 8),
	FIELD("Scope", 4),
	FIELD("JoinState", 4),
	FIELD("ProxyJoin", 1),
};
const struct sa_layout sa_member_layout = LAYOUT(UMAD_SA_ATTR_MCMEMBER_REC, 56, member_fields);

static const struct sa_field multipath_fields[] = {
	FIELD("RawTraffic", 1),
	RESERVED(3),
	FIELD("FlowLabel", 20),
	FIELD("HopLimit", 8),
	FIELD("TClass", 8),
	FIELD("Reversible", 1),
	FIELD("NumbPath", 7),
	PKEY("P_Key"),
	FIELD("QoSClass", 12),
	FIELD("SL", 4),
	SELECTED("MTU", SA_RULE_SELECTED_MTU),
	SELECTED("Rate", SA_RULE_SELECTED_RATE),
	SELECTED("PacketLifeTime", SA_RULE_SELECTED_LIFE),
	FIELD("ServiceID8MSB", 8),
	FIELD("IndependenceSelector", 2),
	RESERVED(6),
	FIELD("SGIDCount", 8),
	FIELD("DGIDCount", 8),
	FIELD("ServiceID56LSB", 56),
};
const struct sa_layout sa_multipath_layout =
	LAYOUT(UMAD_SA_ATTR_MULTI_PATH_REC, 24, multipath_fields);

static const struct sa_field inform_fields[] = {
	FIELD("GID", 128),	   FIELD("LIDRangeBegin", 16),
	FIELD("LIDRangeEnd", 16),  RESERVED(16),
	FIELD("IsGeneric", 8),	   FIELD("Subscribe", 8),
	FIELD("Type", 16),	   FIELD("TrapNumber", 16),
	FIELD("QPN", 24),	   RESERVED(3),
	FIELD("RespTimeValue", 5), RESERVED(8),
	FIELD("ProducerType", 24),
};
const struct sa_layout sa_inform_layout = LAYOUT(UMAD_ATTR_INFORM_INFO, 40, inform_fields);

static const struct sa_field subscription_fields[] = {
	FIELD("SubscriberGID", 128),
	FIELD("Enum", 16),
	RESERVED(48),
	FIELD("GID", 128),
	FIELD("LIDRangeBegin", 16),
	FIELD("LIDRangeEnd", 16),
	RESERVED(16),
	FIELD("IsGeneric", 8),
	FIELD("Subscribe", 8),
	FIELD("Type", 16),
	FIELD("TrapNumber", 16),
	FIELD("QPN", 24),
	RESERVED(3),
	FIELD("RespTimeValue", 5),
	RESERVED(8),
	FIELD("ProducerType", 24),
};
const struct sa_layout sa_subscription_layout =
	LAYOUT(UMAD_SA_ATTR_INFORM_INFO_REC, 64, subscription_fields);
