#include "conf/option_table.h"

#include <string.h>

#include "base/alloc.h"

#define NAMED(text, member, option_kind) \
	.name = text, .kind = option_kind, .offset = offsetof(struct options, member)
#define OPTION(member, option_kind) NAMED(#member, member, option_kind)
#define FLAG(member, value) OPTION(member, OPTION_FLAG), .default_text = #value
#define NUMBER(member, value, low, high) \
	OPTION(member, OPTION_NUMBER), .default_text = #value, .min = (low), .max = (high)
#define TEXT(member) OPTION(member, OPTION_TEXT)

#define MAX_VLS .min = 1, .max = 15, .unset_text = "0"
#define HIGH_LIMIT .max = 255, .unset_text = "-1"
#define PORT_QOS(prefix, port_kind, member, option_kind) \
	NAMED(prefix #member, qos_ports[port_kind].member, option_kind), .inherits = "qos_" #member

#define CC_SWITCH(member, option_kind) \
	NAMED("cc_sw_cong_setting_" #member, cc.sw.member, option_kind)
#define CC_CA(member, option_kind) NAMED("cc_ca_cong_setting_" #member, cc.ca.member, option_kind)

/* clang-format off */
#define PORT_QOS_OPTIONS(prefix, port_kind) \
	{ PORT_QOS(prefix, port_kind, max_vls, OPTION_NUMBER), MAX_VLS }, \
	{ PORT_QOS(prefix, port_kind, high_limit, OPTION_NUMBER), HIGH_LIMIT }, \
	{ PORT_QOS(prefix, port_kind, vlarb_high, OPTION_VLARB) }, \
	{ PORT_QOS(prefix, port_kind, vlarb_low, OPTION_VLARB) }, \
	{ PORT_QOS(prefix, port_kind, sl2vl, OPTION_SL2VL) }
/* clang-format on */

enum { DAY_SECONDS = 86400, HOUR_MS = 3600000 };

const struct option_spec option_specs[] = {
	{ OPTION(guid, OPTION_GUID), .default_text = "0" },
	{ TEXT(state_dir) },
	{ TEXT(secret_file) },
	{ TEXT(socket) },
	{ TEXT(log_file), .unset_text = "/var/log/opensm.log" },
	{ NUMBER(log_flags, 0x03, 0, 0xff) },

	{ OPTION(subnet_prefix, OPTION_GUID), .default_text = "0xfe80000000000000" },
	{ NUMBER(lmc, 0, 0, 7) },
	{ FLAG(lmc_esp0, FALSE) },
	{ NUMBER(sm_sl, 0, 0, 15) },
	{ FLAG(reassign_lids, FALSE) },
	{ TEXT(guid2lid_file) },
	{ OPTION(m_key, OPTION_SECRET), .default_text = "0" },
	{ OPTION(sm_key, OPTION_SECRET), .default_text = "1" },
	{ OPTION(sa_key, OPTION_SECRET), .default_text = "1" },
	{ NUMBER(m_key_protection_level, 0, 0, 3) },
	{ NUMBER(m_key_lease_period, 0, 0, 65535) },
	{ FLAG(m_key_per_port, FALSE) },

	{ NUMBER(packet_life_time, 18, 0, 31) },
	{ NUMBER(subnet_timeout, 18, 0, 31) },
	{ NUMBER(max_op_vls, 5, 1, 5) },
	{ NUMBER(vl_stall_count, 7, 0, 7) },
	{ NUMBER(leaf_vl_stall_count, 7, 0, 7) },
	{ NUMBER(head_of_queue_lifetime, 18, 0, 31) },
	{ NUMBER(leaf_head_of_queue_lifetime, 16, 0, 31) },
	{ NUMBER(local_phy_errors_threshold, 8, 0, 15) },
	{ NUMBER(overrun_errors_threshold, 8, 0, 15) },
	{ NUMBER(force_link_speed, 15, 0, 15) },
	{ NUMBER(force_link_speed_ext, 31, 0, 31) },
	{ NUMBER(force_link_width, 255, 0, 255) },
	{ NUMBER(fdr10, 1, 0, 2) },
	{ FLAG(no_clients_rereg, FALSE) },

	{ NUMBER(sweep_interval, 10, 0, DAY_SECONDS) },
	{ FLAG(force_heavy_sweep, FALSE) },
	{ FLAG(sweep_on_trap, TRUE) },
	{ NUMBER(audit_interval, 3600, 0, 30 * DAY_SECONDS) },
	{ NUMBER(link_hold_down, 10, 0, DAY_SECONDS) },
	{ FLAG(heal_routes, TRUE) },
	{ NUMBER(max_wire_smps, 32, 0, INT32_MAX) },
	{ NUMBER(transaction_timeout, 200, 1, HOUR_MS) },
	{ NUMBER(long_transaction_timeout, 500, 1, HOUR_MS) },
	{ NUMBER(transaction_retries, 3, 0, 100) },

	{ NUMBER(sm_priority, 0, 0, 15) },
	{ FLAG(sm_inactive, FALSE) },
	{ FLAG(read_only, FALSE) },
	{ NUMBER(sminfo_polling_timeout, 10000, 1, HOUR_MS) },
	{ NUMBER(polling_retry_number, 4, 0, 1000) },
	{ OPTION(allowed_sm_guids, OPTION_GUID_LIST) },

	{ TEXT(routing_engine), .default_text = "auto" },
	{ NUMBER(routing_vls, 1, 1, 15) },
	{ NUMBER(routing_threads, 0, 0, 1024) },
	{ FLAG(allow_credit_loops, FALSE) },
	{ TEXT(root_guid_file) },
	{ TEXT(cn_guid_file) },
	{ TEXT(io_guid_file) },
	{ TEXT(guid_routing_order_file) },
	{ TEXT(lfts_file) },

	{ TEXT(partition_config_file), .default_text = OPENSM_PARTITIONS_PATH },
	{ OPTION(part_enforce, OPTION_CHOICE), .choices = "off|in|out|both",
	  .default_text = "both" },
	{ FLAG(no_partition_enforcement, FALSE) },
	{ FLAG(allow_both_pkeys, FALSE) },

	{ FLAG(qos, FALSE) },
	{ TEXT(qos_policy_file), .default_text = OPENSM_QOS_POLICY_PATH },
	{ FLAG(use_optimized_slvl, TRUE) },
	{ NAMED("qos_max_vls", qos_any.max_vls, OPTION_NUMBER), MAX_VLS, .default_text = "15" },
	{ NAMED("qos_high_limit", qos_any.high_limit, OPTION_NUMBER), HIGH_LIMIT,
	  .default_text = "0" },
	{ NAMED("qos_vlarb_high", qos_any.vlarb_high, OPTION_VLARB),
	  .default_text = "0:4,1:0,2:0,3:0,4:0,5:0,6:0,7:0,8:0,9:0,10:0,11:0,12:0,13:0,14:0" },
	{ NAMED("qos_vlarb_low", qos_any.vlarb_low, OPTION_VLARB),
	  .default_text = "0:0,1:4,2:4,3:4,4:4,5:4,6:4,7:4,8:4,9:4,10:4,11:4,12:4,13:4,14:4" },
	{ NAMED("qos_sl2vl", qos_any.sl2vl, OPTION_SL2VL),
	  .default_text = "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7" },
	PORT_QOS_OPTIONS("qos_ca_", QOS_CA),
	PORT_QOS_OPTIONS("qos_sw0_", QOS_SWITCH_PORT0),
	PORT_QOS_OPTIONS("qos_swe_", QOS_SWITCH_EXTERNAL),
	PORT_QOS_OPTIONS("qos_rtr_", QOS_ROUTER),

	{ NUMBER(virt_enabled, 0, 0, 2) },
	{ NUMBER(virt_default_hop_limit, 2, 1, 255) },
	{ TEXT(vport_bindings_file) },

	{ FLAG(disable_multicast, FALSE) },
	{ FLAG(use_mfttop, TRUE) },
	{ FLAG(consolidate_ipv6_snm_req, TRUE) },

	{ FLAG(congestion_control, FALSE) },
	{ OPTION(cc_key, OPTION_SECRET), .default_text = "0" },
	{ NUMBER(cc_max_outstanding_mads, 500, 0, INT32_MAX) },
	{ CC_SWITCH(control_map, OPTION_NUMBER), .default_text = "0", .max = UINT32_MAX },
	{ CC_SWITCH(victim_mask, OPTION_PORT_MASK), .default_text = "0" },
	{ CC_SWITCH(credit_mask, OPTION_PORT_MASK), .default_text = "0" },
	{ CC_SWITCH(threshold, OPTION_NUMBER), .default_text = "0", .max = 15 },
	{ CC_SWITCH(packet_size, OPTION_NUMBER), .default_text = "0", .max = UINT8_MAX },
	{ CC_SWITCH(credit_starvation_threshold, OPTION_NUMBER), .default_text = "0", .max = 15 },
	{ CC_SWITCH(credit_starvation_return_delay, OPTION_DELAY), .default_text = "0:0" },
	{ CC_SWITCH(marking_rate, OPTION_NUMBER), .default_text = "0", .max = UINT16_MAX },
	{ CC_CA(port_control, OPTION_NUMBER), .default_text = "0", .max = UINT16_MAX },
	{ CC_CA(control_map, OPTION_NUMBER), .default_text = "0", .max = UINT16_MAX },
	{ CC_CA(ccti_timer, OPTION_BY_SL), .max = UINT16_MAX },
	{ CC_CA(ccti_increase, OPTION_BY_SL), .max = UINT8_MAX },
	{ CC_CA(trigger_threshold, OPTION_BY_SL), .max = UINT8_MAX },
	{ CC_CA(ccti_min, OPTION_BY_SL), .max = UINT8_MAX },
	{ NAMED("cc_cct", cc.cct, OPTION_DELAYS) },

	{ TEXT(prefix_routes_file), .default_text = OPENSM_PREFIX_ROUTES_PATH },
	{ TEXT(subnet_lst_file) },

	{ TEXT(control_group) },
	{ TEXT(metrics_address) },
	{ TEXT(api_address) },
	{ TEXT(api_certificate_file) },
	{ TEXT(api_key_file) },
	{ TEXT(node_name_map_name) },
	{ NUMBER(journal_size, 10000, 100, 100000) },
	{ FLAG(perfmgr, TRUE) },
	{ FLAG(perfmgr_clear, FALSE), .inherits = "perfmgr" },
	{ FLAG(perfmgr_avoid_links, TRUE) },
	{ NUMBER(perfmgr_sweep_time_s, 180, 1, 65535) },
	{ FLAG(perfmgr_redir, TRUE) },
	{ FLAG(perfmgr_ignore_cas, FALSE) },
	{ NUMBER(perfmgr_error_threshold, 10, 0, UINT32_MAX) },
	{ FLAG(perfmgr_xmit_wait_log, FALSE) },
	{ NUMBER(perfmgr_xmit_wait_threshold, 65535, 0, UINT32_MAX) },
};

const size_t option_spec_count = ARRAY_SIZE(option_specs);

const struct option_spec *option_spec_find(const char *name)
{
	for (size_t i = 0; i < option_spec_count; i++)
		if (!strcasecmp(option_specs[i].name, name))
			return &option_specs[i];
	return NULL;
}

bool is_opensm_default_path(const char *path, const char *default_path)
{
	static const char *const folders[] = { "/etc/opensm", "/usr/local/etc/opensm",
					       "/etc/rdma" };
	const char *name = strrchr(default_path, '/');

	for (size_t i = 0; name && i < ARRAY_SIZE(folders); i++)
		if (!strncmp(path, folders[i], strlen(folders[i])) &&
		    !strcmp(path + strlen(folders[i]), name))
			return true;
	return false;
}
