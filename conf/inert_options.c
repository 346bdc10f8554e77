/* The keys that `opensm -c` writes and ibsmd has no use for, with OpenSM's defaults. */
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "conf/option_table.h"
#include "conf/values.h"

#define ROUTING_HINT "ibsmd balances and proves its routes without this hint", false
#define ALL_LIDS "every LID is always routed to every other, switches included", false
#define WEIGHS_LINKS "links are always weighed by their rate", false
#define REPAIRS "a fault always moves only the routes that it broke", false
#define VLS "routing_vls sets the VLs of every engine, starting at VL 0", false
#define TORUS "the coordinates of a torus are inferred", false
#define STATE "state is always kept in state_dir, and synced", false
#define KEY_INDICES "P_Key indices always stay put", false
#define ELECTS "ibsmd never writes while another manager is master", true
#define WINDOW "max_wire_smps is the only window", false
#define ONE_THREAD "one thread answers all queries, in order", false
#define FOREGROUND "only the flag -B puts ibsmd in the background", false
#define CARRIES_ON "a faulty port is reported, and the rest of the fabric carries on", false
#define SA_RULES "subnet administration has no such choice", false
#define COUNTERS "the performance manager has no such choice", false
#define LOGGING "the log is one stream, written at once and never rotated by ibsmd", false
#define CONTROL "use ibsmctl", false
#define PLUGINS "ibsmd loads no plug-ins; see ibsmctl events", true
#define LACKS(what) "ibsmd has no " what, true

const struct inert_option inert_options[] = {
	{ "port_profile_switch_nodes", "FALSE", ROUTING_HINT },
	{ "port_prof_ignore_file", "(null)", ROUTING_HINT },
	{ "hop_weights_file", "(null)",
	  LACKS("weights for hops; ibsmctl drain keeps routes off a cable") },
	{ "port_search_ordering_file", "(null)", ROUTING_HINT },
	{ "quasi_ftree_indexing", "FALSE", ROUTING_HINT },
	{ "max_reverse_hops", "0", ROUTING_HINT },
	{ "ids_guid_file", "(null)", ROUTING_HINT },
	{ "do_mesh_analysis", "FALSE", ROUTING_HINT },
	{ "port_shifting", "FALSE", ROUTING_HINT },
	{ "scatter_ports", "0", ROUTING_HINT },
	{ "guid_routing_order_no_scatter", "FALSE", ROUTING_HINT },
	{ "lid_matrix_dump_file", "(null)", ROUTING_HINT },
	{ "connect_roots", "FALSE", ALL_LIDS },
	{ "nue_include_switches", "FALSE", ALL_LIDS },
	{ "avoid_throttled_links", "FALSE", WEIGHS_LINKS },
	{ "use_ucast_cache", "FALSE", REPAIRS },
	{ "lash_start_vl", "0", VLS },
	{ "nue_max_num_vls", "1", VLS },
	{ "torus_config", "/etc/opensm/torus-2QoS.conf", TORUS },
	{ "sa_db_file", "(null)", STATE },
	{ "sa_db_dump", "FALSE", STATE },
	{ "fsync_high_avail_files", "TRUE", STATE },
	{ "honor_guid2lid_file", "FALSE", STATE },
	{ "m_key_lookup", "TRUE", STATE },
	{ "keep_pkey_indexes", "TRUE", KEY_INDICES },
	{ "ignore_other_sm", "FALSE", ELECTS },
	{ "max_wire_smps2", "4", WINDOW },
	{ "max_smps_timeout", "600000", WINDOW },
	{ "max_msg_fifo_timeout", "10000", ONE_THREAD },
	{ "single_thread", "FALSE", ONE_THREAD },
	{ "daemon", "FALSE", FOREGROUND },
	{ "exit_on_fatal", "TRUE", CARRIES_ON },
	{ "babbling_port_policy", "FALSE",
	  LACKS("rule that disables a port for sending too many traps") },
	{ "suppress_sl2vl_mad_status_errors", "FALSE", CARRIES_ON },
	{ "enable_quirks", "FALSE", LACKS("lower MTU for InfiniHost adapters") },
	{ "drop_event_subscriptions", "FALSE",
	  LACKS("rule that ends a subscription when a Report fails") },
	{ "ipoib_mcgroup_creation_validation", "TRUE", SA_RULES },
	{ "mcgroup_join_validation", "TRUE", SA_RULES },
	{ "use_original_extended_sa_rates_only", "FALSE", SA_RULES },
	{ "sm_assigned_guid", "0", SA_RULES },
	{ "perfmgr_max_outstanding_queries", "500", COUNTERS },
	{ "perfmgr_rm_nodes", "TRUE", COUNTERS },
	{ "perfmgr_log_errors", "TRUE", COUNTERS },
	{ "perfmgr_query_cpi", "TRUE", COUNTERS },
	{ "force_log_flush", "FALSE", LOGGING },
	{ "log_max_size", "0", LOGGING },
	{ "accum_log_file", "TRUE", LOGGING },
	{ "per_module_logging_file", "/etc/opensm/per-module-logging.conf", LOGGING },
	{ "log_prefix", "(null)", LOGGING },
	{ "console", "off", LACKS("console; use ibsmctl") },
	{ "console_port", "10000", CONTROL },
	{ "dump_files_dir", "/var/log/", CONTROL },
	{ "event_db_dump_file", "(null)", LACKS("file of counters; see metrics_address") },
	{ "event_plugin_name", "(null)", PLUGINS },
	{ "event_plugin_options", "(null)", "ibsmd loads no plug-ins", false },
};

const size_t inert_option_count = ARRAY_SIZE(inert_options);

const struct inert_option *inert_option_find(const char *name)
{
	for (size_t i = 0; i < inert_option_count; i++)
		if (!strcasecmp(inert_options[i].name, name))
			return &inert_options[i];
	return NULL;
}

/* The default tells what kind of value an option has. */
int inert_option_is_default(const struct inert_option *option, const char *text, struct error *why)
{
	const char *usual = option->default_text;
	uint64_t number = 0, usual_number;
	bool flag = false;

	if (!strcasecmp(text, usual) || !strcmp(text, "(null)"))
		return 1;
	if (!strcmp(usual, "TRUE") || !strcmp(usual, "FALSE"))
		return value_flag(text, &flag, why) ? -EINVAL : flag == !strcmp(usual, "TRUE");
	if (text_to_unsigned(usual, UINT64_MAX, &usual_number))
		return value_number(text, 0, UINT64_MAX, &number, why) ? -EINVAL :
									 number == usual_number;
	return !*text || is_opensm_default_path(text, usual);
}
