/* The request that hands the subnet to a standby, and what status says of the other managers. */
#include "sm/control/replication_requests.h"

#include "base/alloc.h"
#include "fabric/node_set.h"
#include "protocol/describe.h"
#include "sm/control/request.h"
#include "sm/control/status.h"
#include "sm/replication/replication.h"

json_t *replication_report(const struct manager *manager)
{
	static const char *const states[] = {
		[REPLICA_CONNECTING] = "connecting",
		[REPLICA_IN_STEP] = "in_step",
		[REPLICA_BEHIND] = "behind",
		[REPLICA_NO_CONTACT] = "no_contact",
	};
	const struct replication *replication = manager_replication(manager);
	struct replica replicas[MAX_PEERS];
	size_t count = replication_replicas(replication, replicas);
	json_t *report = json_object(), *peers = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(peers,
				      json_pack("{so so ss sI sb}", "port_guid",
						json_guid(replicas[i].port_guid), "port",
						status_describe_manager(manager_view(manager),
									replicas[i].port_guid),
						"state", states[replicas[i].state], "sequence",
						(json_int_t)replicas[i].sequence, "saved",
						!replicas[i].is_unsaved));
	json_put_count(report, "sequence", table_store_lineage(manager_tables(manager))->sequence);
	json_put(report, "peers", peers);
	json_put(report, "handing_over_to", describe_guid(replication_heir(replication)));
	return report;
}

/* A server's name stands for all its ports, of which one runs the manager. 0 after a failure. */
static uint64_t find_manager(struct control_call *call, const char *name)
{
	const struct view *view = call->view;
	struct node_set set;
	struct error error;
	uint64_t guid = 0;
	size_t count = 0;

	if (node_set_resolve(view->topology, &name, 1, 0, &set, &error)) {
		control_fail(call, "bad_request", "%s", error.text);
		return 0;
	}
	for (size_t i = 0; i < set.end_port_count; i++)
		for (size_t k = 0; k < view->manager_count; k++)
			if (view->managers[k].port == set.end_ports[i] &&
			    set.end_ports[i] != view->local_port && ++count)
				guid = view->topology->ports[set.end_ports[i]].guid;
	node_set_clear(&set);
	if (count != 1)
		control_fail(
			call, count ? "bad_request" : "refused",
			count ? "several managers run at \"%.64s\"; name one by its port GUID" :
				"no standby runs at \"%.64s\"",
			name);
	return count == 1 ? guid : 0;
}

static void run_handover(struct control_call *call)
{
	const char *name = NULL;
	struct error error;

	if (!control_needs_master(call) || !control_text(call, "manager", &name))
		return;

	uint64_t guid = name ? find_manager(call, name) : 0;

	if (call->failure)
		return;
	guid = replication_hand_over(manager_replication(call->control->manager), guid, &error);
	if (!guid)
		control_fail(call, "refused", "%s", error.text);
	json_put(call->result, "master_guid", describe_guid(guid));
	json_put(call->result, "master", status_describe_manager(call->view, guid));
}

const struct control_request handover_request = {
	.name = "handover",
	.is_privileged = true,
	.needs_view = true,
	.changes_state = true,
	.run = run_handover,
};
