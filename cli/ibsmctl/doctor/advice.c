#include "cli/ibsmctl/doctor/advice.h"

#include <string.h>

#include "base/alloc.h"

static const struct {
	const char *kind, *advice;
} problems[] = {
	{ "credit_loop", "Use \"routing_engine auto\", and turn allow_credit_loops off." },
	{ "duplicate_guid",
	  "Unplug one of the two, or give it another GUID with the vendor's firmware tool." },
	{ "engine_refused", "Repair what the engine objects to, or use \"routing_engine auto\"." },
	{ "invalid_node", "Restart the node, and check its firmware." },
	{ "journal_unsaved", "Check the space and permissions of the daemon's state_dir." },
	{ "link_damped", ADVICE_ON_BAD_CABLE },
	{ "manager_foreign", "Give all managers the same sm_key, or stop that one." },
	{ "manager_not_allowed", "Stop that manager, or add its port GUID to allowed_sm_guids." },
	{ "manager_rival", "If this lasts, stop one of the two." },
	{ "manager_silent", "Restart that manager, or stop it. It could not take over as it is." },
	{ "mute_node",
	  "Wait if the node is booting. Otherwise restart it, or check its firmware." },
	{ "no_link", "Check this host's cable and port (ibstat), and the m_key." },
	{ "no_port", "Check that the adapter's driver and ib_umad are loaded (ibstat)." },
	{ "node_failing", "Restart the node. If it is a switch, drain it first." },
	{ "node_refuses", "Check the node's firmware, and that the configuration suits it." },
	{ "out_of_lids", "Lower lmc, or replace the switches with the smallest tables." },
	{ "partitions_differ", "Give all managers the same partition file, and reload." },
	{ "partitions_held", "Check the partition file, and confirm it with \"ibsmctl reload\"." },
	{ "pkey_table_full", "Put that port in fewer partitions." },
	{ "port_not_active", "Compare its two ends with \"ibsmctl ports\", and reseat the cable." },
	{ "reload_refused", "Correct the file, try it with \"ibsmctl config check\", and reload." },
	{ "routes_missing", "Restore the missing cables, or use \"routing_engine auto\"." },
	{ "routes_pending",
	  "If this lasts, look for a switch that fails or refuses in this list." },
	{ "service_failed", "Correct that option, and reload." },
	{ "state_lost",
	  "Check the disk of the daemon's state_dir, and repeat any drains that are gone." },
	{ "state_unsaved", "Check the space and permissions of the daemon's state_dir." },
	{ "switch_too_small", "Lower lmc, or replace that switch." },
	{ "wrong_m_key", "Give all managers the same m_key, and reload." },
};

const char *advice_on_problem(const char *kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(problems); i++)
		if (!strcmp(kind, problems[i].kind))
			return problems[i].advice;
	return "\"ibsmctl events --warnings\" shows how it began. It ends once its cause is gone.";
}

const char *advice_on_counter(enum port_counter counter)
{
	switch (counter) {
	case COUNTER_TRANSMIT_DISCARDS:
		return "Packets waited too long for the far end. Look for a stuck host or a slow link "
		       "behind it.";
	case COUNTER_TRANSMIT_CONSTRAINT_ERRORS:
	case COUNTER_RECEIVE_CONSTRAINT_ERRORS:
		return "Something uses a partition that this port is not in. See \"ibsmctl partitions\".";
	case COUNTER_REMOTE_PHYSICAL_ERRORS:
		return "The packets were damaged on an earlier link. Look for its errors.";
	case COUNTER_LINK_DOWNS:
		return "A node that restarts does this too. If none did: " ADVICE_ON_BAD_CABLE;
	default:
		return ADVICE_ON_BAD_CABLE;
	}
}
