#include "conf/import_features.h"

#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "conf/values.h"

#define OTHER_KEYS "keys but M_Key, SM_Key, SA_Key and CC_Key"
#define NO_FILE "(null)"

/* The first pattern that fits a name counts. */
static const struct foreign_option options[] = {
	{ "sharp_enabled", "0|1",
	  "way to turn SHARP on; it serves the aggregation nodes that are on" },
	{ "mlnx_congestion_control", "0|1",
	  "congestion control of NVIDIA's own kind, only the standard one" },
	{ "pgrp_policy_file", NO_FILE, "routing chains" },
	{ "topo_policy_file", NO_FILE, "routing chains" },
	{ "rch_policy_file", NO_FILE, "routing chains" },
	{ "enhanced_qos_policy_file", NO_FILE, "rate limits for virtual ports" },
	{ "tenants_policy_enabled", "FALSE",
	  "such policy; use partitions and vport_bindings_file" },
	{ "router_policy_enabled", "FALSE", "router policy; use prefix_routes_file" },
	{ "rtr_aguid_enable", "0|2", "alias GUIDs for NVIDIA's routers" },
	{ "lids_per_rtr", "0", "further LIDs for routers" },
	{ "rtr_pr_sl", "0", "SL of its own for paths through routers" },
	{ "topo_config_enabled", "FALSE", "enforced topology; ibsmctl diff finds miscabling" },
	{ "held_back_sw_file", NO_FILE, "list of switches to hold back; use ibsmctl drain" },
	{ "hm_ports_health_policy_file", NO_FILE, "health policy file; use ibsmctl drain" },
	{ "hm_*_manual_action", NULL, NULL },
	{ "hm_*_action", "ignore|report", "such rule for isolating nodes; use ibsmctl drain" },
	{ "fast_recovery_enabled", "0|1", "fast recovery in the switches" },
	{ "device_configuration_file", NO_FILE, "settings for single devices" },
	{ "sa_enhanced_trust_model", "FALSE", "enhanced trust model" },
	{ "sa_etm_max_num_*", "0", "such option: its limits for each port are fixed" },
	{ "sa_rate_threshold", "0", "such option: ports take turns, within fixed limits" },
	{ "sa_pr_full_world_queries_allowed", "TRUE",
	  "ban on queries for all paths; it refuses those above 524,288 pairs" },
	{ "service_name2key_map_file", NO_FILE, "map of service keys" },
	{ "cc_key_enable", "0|1",
	  "such switch: with congestion_control, each port that has an M_Key gets a CC_Key" },
	{ "vs_key_enable", "0|1", OTHER_KEYS },
	{ "n2n_key_enable", "0|1", OTHER_KEYS },
	{ "key_mgr_seed", "0", "such seed: keys for each port are derived from m_key" },
	{ "max_op_vls_*", "0", "VL limit for one kind of port; use max_op_vls" },
	{ "max_neighbor_mtu", "0", "limit on the MTU of links" },
	{ "force_link_speed_ext2", "0|7", "option to force XDR speeds" },
	{ "support_mlnx_enhanced_link", "FALSE", "enhanced link mode" },
	{ "master_sm_priority", "0",
	  "higher priority for the master: one that returns takes over" },
	{ "master_sm_lid", "0", "fixed LID for the master" },
	{ "enable_sm_port_failover", "FALSE", "failover between ports; run a daemon on each" },
	{ "mc_*_root_guid", "0", "option for the roots of multicast trees" },
	{ "mc_roots_file", NO_FILE, "option for the roots of multicast trees" },
	{ "default_mcg_*", "0", "such default for groups; set mtu and rate in the partition file" },
	{ "override_create_mcg_sl", "255", "such override; set sl in the partition file" },
	{ "consolidate_ipv4_mask", "0xffffffff", "sharing of MLIDs among IPv4 groups" },
	{ "plugin_name", NO_FILE, "plug-ins, and so no link to UFM" },
};

/* These tune one of the features above, or something that ibsmd does in its own way. */
static const char *const tuning[] = {
	"ar_*",
	"*_ar_*",
	"dump_ar",
	"hbf_*",
	"pfrn_*",
	"shield_mode",
	"dfp_*",
	"adv_routing_engine",
	"adaptive_timeout_sl_mask",
	"enable_vl_packing",
	"routing_flags",
	"pqft_structure",
	"dor_hyper_cube_mode",
	"updn_lid_tracking_*",
	"offsweep_balancing_*",
	"max_cas_on_spine",
	"find_roots_color_algorithm",
	"calculate_missing_routes",
	"use_scatter_for_switch_lid",
	"improved_lmc_path_distribution",
	"multicast_optimization",
	"enable_inc_mc_routing",
	"get_mft_tables",
	"enable_queries_during_routing",
	"max_topologies_per_sw",
	"auto_join_hca_wo_topo",
	"virt_*",
	"enable_virt_rec_ext",
	"enhanced_qos_*",
	"aguid_*",
	"rereg_on_guid_migr",
	"sm_assign_guid_func",
	"rtr_*",
	"router_policy_file",
	"tenants_policy_file",
	"topo_config_file",
	"fast_recovery_conf_file",
	"congestion_control_policy_file",
	"ppcc_algo_dir",
	"cc_key_*",
	"vs_*",
	"n2n_*",
	"hm_*",
	"sa_etm_*",
	"sa_check_sgid_spoofing",
	"*mepi_*",
	"mlnx_enhanced_link_enable",
	"port_*_change_action",
	"allow_sm_port_reset",
	"*_gi_support*",
	"*_threads*",
	"max_wire_smps_per_device",
	"max_msg_fifo_len",
	"max_seq_redisc",
	"max_alt_dr_path_retries",
	"max_rate_enum",
	"max_sa_reports_*",
	"reports",
	"drop_subscr_on_report_fail",
	"load_inform_info_from_sadb",
	"client_rereg_mode",
	"force_heavy_sweep_window",
	"sweep_every_hup_signal",
	"use_optimized_port_mask_slvl",
	"suppress_mc_pkey_traps",
	"validate_smps",
	"standalone",
	"sm_db_dump",
	"*_dump_file",
	"osm_*",
	"enable_performance_logging",
	"enable_crashd",
	"syslog_log_flags",
	"verbose_bypass_policy_file",
	"activity_report_subjects",
};

const struct foreign_option *foreign_option_find(const char *name)
{
	static const struct foreign_option only_tunes;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (!fnmatch(options[i].pattern, name, FNM_CASEFOLD))
			return &options[i];
	for (size_t i = 0; i < ARRAY_SIZE(tuning); i++)
		if (!fnmatch(tuning[i], name, FNM_CASEFOLD))
			return &only_tunes;
	return NULL;
}

const char *foreign_option_lack(const struct foreign_option *option, const char *text)
{
	if (!option->lack || !*text)
		return NULL;

	char *values = xstrdup(option->off), *rest = values;
	uint64_t number, off_number;
	bool is_number = text_to_unsigned(text, UINT64_MAX, &number), is_off = false;

	for (const char *off; (off = value_next_item(&rest, "|"));)
		is_off |= !strcasecmp(text, off) ||
			  (is_number && text_to_unsigned(off, UINT64_MAX, &off_number) &&
			   number == off_number);
	free(values);
	return is_off ? NULL : option->lack;
}
