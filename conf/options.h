/* The options that have an effect. Members are named as in the file; a path is NULL if unset. */
#ifndef CONF_OPTIONS_H
#define CONF_OPTIONS_H

#include "conf/congestion_options.h"
#include "fabric/guid_list.h"
#include "fabric/tables.h"

enum { VLARB_MAX_ENTRIES = 64 };

struct vlarb_table {
	struct {
		uint8_t vl, weight;
	} entries[VLARB_MAX_ENTRIES];
	unsigned int count;
};

enum qos_port_kind { QOS_CA, QOS_SWITCH_PORT0, QOS_SWITCH_EXTERNAL, QOS_ROUTER, QOS_PORT_KINDS };

/* For one kind of port: qos_ca_* and so on, else qos_*, else the default. */
struct qos_options {
	unsigned int max_vls, high_limit;
	struct vlarb_table vlarb_high, vlarb_low;
	uint64_t sl2vl;
};

enum part_enforce { ENFORCE_OFF, ENFORCE_IN, ENFORCE_OUT, ENFORCE_BOTH };

enum virt_enabled { VIRT_LEAVE, VIRT_DISABLE, VIRT_ENABLE };

struct options {
	/* The port, and the files of this daemon. */
	uint64_t guid;
	char *state_dir, *secret_file, *socket, *log_file;
	unsigned int log_flags;

	/* Addresses and keys. */
	uint64_t subnet_prefix;
	unsigned int lmc, sm_sl;
	bool lmc_esp0, reassign_lids;
	char *guid2lid_file;
	uint64_t m_key, sm_key, sa_key;
	unsigned int m_key_protection_level, m_key_lease_period;
	bool m_key_per_port; /* derived from m_key and the port GUID; levels 0 and 1 only */

	/* Port and switch parameters, in the wire's codes. */
	unsigned int packet_life_time, subnet_timeout, max_op_vls;
	unsigned int vl_stall_count, leaf_vl_stall_count;
	unsigned int head_of_queue_lifetime, leaf_head_of_queue_lifetime;
	unsigned int local_phy_errors_threshold, overrun_errors_threshold;
	unsigned int force_link_speed, force_link_speed_ext, force_link_width; /* 0: leave alone */
	unsigned int fdr10; /* 0: ignore, 1: enable, 2: disable */
	bool no_clients_rereg;

	/* Sweeps and transactions. */
	unsigned int sweep_interval; /* seconds; 0 for no periodic sweep */
	bool force_heavy_sweep, sweep_on_trap;
	unsigned int audit_interval; /* seconds for rereading every table once; 0 for never */
	unsigned int link_hold_down; /* seconds of quiet until the routes heal */
	bool heal_routes;
	unsigned int max_wire_smps; /* 0 for as many as the daemon allows */
	unsigned int transaction_timeout, long_transaction_timeout; /* milliseconds */
	unsigned int transaction_retries;

	/* Other managers. */
	unsigned int sm_priority;
	bool sm_inactive, read_only;
	/* Their product is how many milliseconds a standby waits for a silent master. */
	unsigned int sminfo_polling_timeout, polling_retry_number;
	struct guid_list allowed_sm_guids;

	/* Routing. */
	char *routing_engine;
	unsigned int routing_vls, routing_threads;
	bool allow_credit_loops;
	char *root_guid_file, *cn_guid_file, *io_guid_file, *guid_routing_order_file, *lfts_file;

	/* Partitions and QoS. */
	char *partition_config_file, *qos_policy_file;
	unsigned int part_enforce;     /* enum part_enforce */
	bool no_partition_enforcement; /* already reflected in part_enforce */
	bool allow_both_pkeys;
	bool qos, use_optimized_slvl;
	struct qos_options qos_any; /* already reflected in qos_ports */
	struct qos_options qos_ports[QOS_PORT_KINDS];

	/* Congestion control, routers and SHARP. */
	bool congestion_control;
	uint64_t cc_key;
	unsigned int cc_max_outstanding_mads;
	struct congestion_options cc;
	char *prefix_routes_file, *subnet_lst_file;

	/* Virtual ports. */
	unsigned int virt_enabled; /* enum virt_enabled */
	unsigned int virt_default_hop_limit;
	char *vport_bindings_file;

	/* Watching and control. */
	char *api_address, *api_certificate_file, *api_key_file;
	char *control_group, *metrics_address, *node_name_map_name;
	unsigned int journal_size;
	bool perfmgr, perfmgr_clear, perfmgr_avoid_links, perfmgr_ignore_cas, perfmgr_xmit_wait_log;
	bool perfmgr_redir;
	unsigned int perfmgr_sweep_time_s, perfmgr_error_threshold, perfmgr_xmit_wait_threshold;

	/* Subnet administration. */
	bool disable_multicast, use_mfttop, consolidate_ipv6_snm_req;
};

#endif
