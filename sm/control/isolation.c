/* Whether the ports hold the partitions that are wanted. */
#include "protocol/describe.h"
#include "sm/control/request.h"

enum { MAX_PORTS_LISTED = 256 };

static const struct {
	const char *name, *text;
} lags[] = {
	[PKEYS_PENDING] = { "pending", "has not taken its P_Keys yet" },
	[PKEYS_NOT_ANSWERING] = { "not_answering",
				  "does not answer, and keeps the P_Keys that it had" },
	[PKEYS_TABLE_FULL] = { "table_full", "has no room for all its P_Keys" },
	[PKEYS_HELD] = { "held", "gains no P_Key until \"ibsmctl reload\" confirms the policy" },
	[PKEYS_OUT_OF_SIGHT] = { "out_of_sight",
				 "leads to nodes that do not answer, and keep the P_Keys that they had" },
};

static void list_port(struct control_call *call, struct event_place place, const char *reason,
		      const char *text)
{
	json_int_t count = json_get_integer(call->result, "count");

	json_put_count(call->result, "count", (uint64_t)count + 1);
	if (count < MAX_PORTS_LISTED)
		json_array_append_new(call->items,
				      json_pack("{so ss ss}", "at",
						describe_place(call->view->topology, place),
						"reason", reason, "text", text));
}

static void list_lagging_port(void *call, struct event_place place, enum pkey_lag lag)
{
	list_port(call, place, lags[lag].name, lags[lag].text);
}

static void run_unapplied_ports(struct control_call *call)
{
	struct manager *manager = call->control->manager;
	bool is_master = manager_status(manager).state == SM_MASTER;
	uint64_t pkey = 0;

	if (!control_number(call, "pkey", UINT16_MAX, &pkey))
		return;
	json_put_count(call->result, "count", 0);
	json_put_flag(call->result, "master", is_master);
	if (is_master && call->view)
		manager_visit_lagging_ports(manager, pkey & PKEY_BASE_MASK, list_lagging_port,
					    call);
}

const struct control_request unapplied_ports_request = {
	.name = "unapplied_ports",
	.is_privileged = true,
	.run = run_unapplied_ports,
};
