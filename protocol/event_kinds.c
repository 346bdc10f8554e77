#include "protocol/event_kinds.h"

#include <string.h>
#include <syslog.h>

#include "base/alloc.h"

#define MOMENT(kind, level) .name = (kind), .priority = (level), .nature = EVENT_MOMENT
#define PROBLEM(kind, level, text) \
	.name = (kind), .priority = (level), .nature = EVENT_PROBLEM, .advice = (text)
#define REMARK(kind, level, text) \
	.name = (kind), .priority = (level), .nature = EVENT_REMARK, .advice = (text)

const struct event_kind event_kinds[] = {
	/* Cables. */
	{ MOMENT("link_down", LOG_WARNING) },
	{ MOMENT("link_up", LOG_INFO) },
	{ MOMENT("link_reset", LOG_NOTICE) },
	{ MOMENT("link_changed", LOG_WARNING) },
	{ MOMENT("link_errors", LOG_WARNING) },
	{ PROBLEM("link_damped", LOG_WARNING, ADVICE_ON_BAD_CABLE), .is_intermittent = true },
	{ PROBLEM("port_not_active", LOG_WARNING,
		  "Compare its two ends with \"ibsmctl ports\", and reseat the cable.") },
	{ PROBLEM("narrow_link", LOG_WARNING, "A lane is down. " ADVICE_ON_BAD_CABLE) },
	{ PROBLEM(
		"slow_link", LOG_WARNING,
		"Check that the cable is rated for the speed and that both ports have it enabled (ibportstate). " ADVICE_ON_BAD_CABLE) },
	{ PROBLEM("link_missing", LOG_WARNING,
		  "Reseat or replace the cable. If it was removed for good, acknowledge this.") },

	/* Cabling. */
	{ PROBLEM(
		"missing_uplinks", LOG_WARNING,
		"Look for ports that are down (ibsmctl ports NODE), and for when they fell (ibsmctl events NODE).") },
	{ PROBLEM("single_switch", LOG_WARNING,
		  "Give the switches behind it a cable to a second switch.") },
	{ PROBLEM("single_cable", LOG_WARNING,
		  "Add a second cable, or repair the one that was there.") },
	{ PROBLEM("split_fabric", LOG_ERR,
		  "If they are meant to be one subnet, restore the cables between them.") },
	{ PROBLEM("self_loop", LOG_WARNING,
		  "The cable carries nothing. Move one end to where it was meant to go.") },
	{ PROBLEM(
		"wrong_rail", LOG_WARNING,
		"Its traffic takes a detour to reach its rail. Look for swapped cables at the server.") },
	{ PROBLEM("missing_rail", LOG_WARNING,
		  "Run ibstat on the server, and check that adapter and its cable.") },

	/* Virtual ports. */
	{ MOMENT("vport_up", LOG_INFO) },
	{ MOMENT("vport_down", LOG_INFO) },
	{ PROBLEM(
		"vport_check_failed", LOG_WARNING,
		"The adapter is not as ibsmd assumes. Report it, with \"ibsmctl vports --json\".") },
	{ PROBLEM(
		"vport_refused", LOG_WARNING,
		"Give the function a GUID of its own on its host, or correct vport_bindings_file.") },
	{ PROBLEM("vport_out_of_lids", LOG_WARNING,
		  "Remove functions, have the adapters route by GID, or lower lmc.") },
	{ PROBLEM("vport_not_active", LOG_WARNING,
		  "Check the adapter's firmware. \"ibsmctl reload\" tries again.") },
	{ PROBLEM("vport_pkeys_missing", LOG_WARNING,
		  "Put fewer tenants on that host: its switch port has to hold the keys of all.") },

	/* Nodes. */
	{ MOMENT("discovered", LOG_INFO) },
	{ MOMENT("switch_found", LOG_NOTICE) },
	{ MOMENT("switch_lost", LOG_WARNING) },
	{ MOMENT("lid_changed", LOG_WARNING) },
	{ MOMENT("trap_storm", LOG_WARNING) },
	{ MOMENT("drift", LOG_WARNING) },
	{ PROBLEM("mute_node", LOG_WARNING,
		  "Wait if the node is booting. Otherwise restart it, or check its firmware.") },
	{ PROBLEM("node_failing", LOG_WARNING,
		  "Restart the node. If it is a switch, drain it first.") },
	{ PROBLEM("node_refuses", LOG_WARNING,
		  "Check the node's firmware, and that the configuration suits it.") },
	{ PROBLEM("invalid_node", LOG_ERR, "Restart the node, and check its firmware.") },
	{ PROBLEM(
		"duplicate_guid", LOG_ERR,
		"Unplug one of the two, or give it another GUID with the vendor's firmware tool.") },
	{ PROBLEM("switch_too_small", LOG_ERR, "Lower lmc, or replace that switch.") },
	{ PROBLEM(
		"node_too_far", LOG_ERR,
		"Run the manager nearer the middle of the fabric, or add cables that shorten the way.") },
	{ PROBLEM("out_of_lids", LOG_ERR,
		  "Lower lmc, or replace the switches with the smallest tables.") },
	{ PROBLEM(
		"switch_missing", LOG_WARNING,
		"Check its power and its cables. If it was removed for good, acknowledge this.") },
	{ PROBLEM(
		"host_missing", LOG_WARNING,
		"Wait if it is restarting. Otherwise check its power, driver and cable, or acknowledge this.") },
	{ REMARK("duplicate_name", LOG_NOTICE,
		 "Name adapters with rdma-ndd, and switches in a node-name-map.") },

	/* Routes. */
	{ MOMENT("routed", LOG_INFO) },
	{ MOMENT("rerouted", LOG_INFO) },
	{ MOMENT("sls_changed", LOG_WARNING) },
	{ MOMENT("routes_paused", LOG_WARNING) },
	{ MOMENT("rebalance", LOG_NOTICE) },
	{ MOMENT("subnet_up", LOG_NOTICE) },
	{ PROBLEM("engine_refused", LOG_WARNING,
		  "Repair what the engine objects to, or use \"routing_engine auto\".") },
	{ PROBLEM(
		"sharp_routes", LOG_WARNING,
		"SHARP may not use these switches. Try another engine, or \"ibsmctl rebalance\".") },
	{ PROBLEM("credit_loop", LOG_WARNING,
		  "Use \"routing_engine auto\", and turn allow_credit_loops off.") },
	{ PROBLEM("routes_missing", LOG_ERR,
		  "Restore the missing cables, or use \"routing_engine auto\".") },
	{ PROBLEM("routes_pending", LOG_WARNING,
		  "If this lasts, look for a switch that fails or refuses in this list.") },
	{ REMARK("unsound_routes", LOG_ERR, "\"ibsmctl verify\" has the details.") },
	{ MOMENT("adaptive_routing_ended", LOG_NOTICE) },
	{ PROBLEM(
		"adaptive_routing", LOG_ERR,
		"Have NVIDIA's manager sweep with routing_engine updn, ar_mode 0 and shield_mode 0, or reboot the switch.") },
	{ PROBLEM(
		"private_lfts", LOG_ERR,
		"Have NVIDIA's manager sweep with routing_engine updn, ar_mode 0 and shield_mode 0, or reboot the switch.") },
	{ PROBLEM("multi_plane", LOG_ERR, "Keep NVIDIA's manager on this fabric.") },

	/* Maintenance. */
	{ MOMENT("drained", LOG_NOTICE),
	  .advice = "\"ibsmctl drain\" lists them. Undrain each when its work is done." },
	{ MOMENT("undrained", LOG_NOTICE) },
	{ MOMENT("port_disabled", LOG_NOTICE),
	  .advice = "\"ibsmctl disable\" lists them. Enable each when it is mended." },
	{ MOMENT("port_enabled", LOG_NOTICE) },
	{ MOMENT("acknowledged", LOG_NOTICE) },
	{ MOMENT("unacknowledged", LOG_NOTICE) },

	/* Managers. */
	{ MOMENT("started", LOG_INFO) },
	{ MOMENT("role", LOG_NOTICE) },
	{ MOMENT("manager_found", LOG_INFO) },
	{ PROBLEM("manager_silent", LOG_WARNING,
		  "Restart that manager, or stop it. It could not take over as it is.") },
	{ PROBLEM("manager_rival", LOG_WARNING, "If this lasts, stop one of the two.") },
	{ PROBLEM("manager_foreign", LOG_WARNING,
		  "Give all managers the same sm_key, or stop that one.") },
	{ PROBLEM(
		"manager_without_secret", LOG_WARNING,
		"If it is yours, make it an ibsmd with a copy of the master's secret_file, and restart it. If not, stop it.") },
	{ PROBLEM("manager_not_allowed", LOG_WARNING,
		  "Stop that manager, or add its port GUID to allowed_sm_guids.") },
	{ REMARK("single_manager", LOG_NOTICE,
		 "Run a second ibsmd on another host, with the same configuration.") },
	{ REMARK("shared_subnet_prefix", LOG_WARNING,
		 "Give each subnet its own subnet_prefix, or MPI may take them for one.") },
	{ REMARK(
		"rails_joined", LOG_WARNING,
		"If they are meant to be apart, remove the cable between them. If not, move one daemon to another host.") },

	/* Keys. */
	{ MOMENT("bad_key", LOG_WARNING), .any_host_can_cause = true },
	{ MOMENT("bad_sa_key", LOG_WARNING), .any_host_can_cause = true },
	{ PROBLEM(
		"wrong_m_key", LOG_ERR,
		"Give all managers the same secret_file and m_key. A port whose key is lost opens when its lease ends.") },
	{ PROBLEM(
		"fabric_unlocked", LOG_WARNING,
		"Copy the master's secret_file to each other manager and restart it, or stop those that cannot use it.") },
	{ PROBLEM(
		"keys_exposed", LOG_WARNING,
		"Remove m_key, sm_key, sa_key and cc_key from the configuration, and reload: keys are then derived from the secret.") },
	{ PROBLEM("pkey_table_full", LOG_WARNING, "Put that port in fewer partitions.") },
	{ PROBLEM("partitions_differ", LOG_WARNING,
		  "Give all managers the same partition file, and reload."),
	  .names_tenants = true },
	{ PROBLEM("partitions_held", LOG_WARNING,
		  "Check the partition file, and confirm it with \"ibsmctl reload\"."),
	  .names_tenants = true },

	/* Multicast. */
	{ MOMENT("join_refused", LOG_NOTICE), .any_host_can_cause = true, .names_tenants = true },
	{ MOMENT("reports_lost", LOG_NOTICE), .any_host_can_cause = true },
	{ MOMENT("group_changed", LOG_WARNING), .names_tenants = true },
	{ MOMENT("group_failed", LOG_ERR), .names_tenants = true },
	{ PROBLEM("multicast_unsafe", LOG_WARNING,
		  "Run ibsmctl rebalance, or let routing_engine be auto.") },
	{ PROBLEM("multicast_table_failed", LOG_WARNING, "Drain the switch, and restart it.") },
	{ MOMENT("multicast_unproven", LOG_WARNING) },
	{ MOMENT("multicast_table_changed", LOG_WARNING) },
	{ PROBLEM("ipoib_failing", LOG_WARNING, "See \"ibsmctl groups\"."), .is_intermittent = true,
	  .names_tenants = true },

	/* Counters. */
	{ PROBLEM("port_errors", LOG_WARNING, ADVICE_ON_BAD_CABLE), .is_intermittent = true },
	{ PROBLEM("link_avoided", LOG_WARNING,
		  "Drain the cable, and clean, reseat or replace it. Undraining it forgets its errors."),
	  .is_intermittent = true },
	{ REMARK("old_port_errors", LOG_NOTICE,
		 "These may be old. Run doctor again later: it warns if they have risen.") },
	{ REMARK("counters_unread", LOG_NOTICE,
		 "Try perfquery on a port that \"ibsmctl top NODE\" leaves out.") },
	{ PROBLEM(
		"congestion_control_unset", LOG_WARNING,
		"Read the port with ibccquery. An unknown CC_Key ends with its lease, or when the node restarts.") },
	{ MOMENT("port_congested", LOG_WARNING), .any_host_can_cause = true },

	/* The daemon. */
	{ MOMENT("resolved", LOG_INFO) },
	{ MOMENT("event_storm", LOG_NOTICE) },
	{ REMARK("unhealthy", LOG_ERR, "See \"ibsmctl status\".") },
	{ REMARK("unchecked", LOG_WARNING, "Try again.") },
	{ MOMENT("reloaded", LOG_NOTICE) },
	{ MOMENT("standby_in_step", LOG_INFO) },
	{ MOMENT("state_fetched", LOG_NOTICE) },
	{ PROBLEM(
		"standby_behind", LOG_WARNING,
		"A takeover now would lose changes. Give every manager a copy of the master's secret file, and check the standby's link and disk.") },
	{ PROBLEM("changes_set_aside", LOG_WARNING,
		  "Two masters were changed apart from each other. Repeat those changes in set_aside.json that are still wanted; \"ibsmctl reload\" dismisses this."),
	  .names_tenants = true },
	{ MOMENT("store_changed", LOG_NOTICE), .names_tenants = true },
	{ MOMENT("state_recovered", LOG_WARNING) },
	{ PROBLEM("service_failed", LOG_WARNING,
		  "Remove the cause, and it is tried again; or correct that option, and reload.") },
	{ PROBLEM("unmanaged_port", LOG_WARNING,
		  "Give that fabric a manager: \"systemctl enable --now ibsmd@GUID\".") },
	{ PROBLEM("no_port", LOG_ERR,
		  "Check that the adapter's driver and ib_umad are loaded (ibstat).") },
	{ PROBLEM("no_link", LOG_ERR,
		  "Check this host's cable and port (ibstat), and the m_key.") },
	{ PROBLEM("reload_refused", LOG_ERR,
		  "Correct the file, try it with \"ibsmctl config check\", and reload."),
	  .names_tenants = true },
	{ PROBLEM("state_unsaved", LOG_ERR,
		  "Check the space and permissions of the daemon's state_dir.") },
	{ PROBLEM(
		"state_lost", LOG_ERR,
		"Check the disk of the daemon's state_dir, and repeat any drains that are gone.") },
	{ PROBLEM("history_unsaved", LOG_WARNING,
		  "Check history.json, and the space and permissions of the daemon's state_dir.") },
	{ PROBLEM("journal_unsaved", LOG_WARNING,
		  "Check the space and permissions of the daemon's state_dir.") },
};

const size_t event_kind_count = ARRAY_SIZE(event_kinds);

const struct event_kind *event_kind_find(const char *name)
{
	for (size_t i = 0; i < event_kind_count; i++)
		if (!strcmp(name, event_kinds[i].name))
			return &event_kinds[i];
	return NULL;
}

const char *event_kind_advice(const char *name)
{
	const struct event_kind *kind = event_kind_find(name);

	if (kind && kind->advice)
		return kind->advice;
	return "\"ibsmctl events --warnings\" shows how it began. It ends once its cause is gone.";
}
