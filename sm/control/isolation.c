/* Whether the ports hold the partitions that are wanted, and whether those keep tenants apart. */
#include <inttypes.h>

#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/request.h"
#include "sm/control/vports.h"
#include "sm/policy/live_partitions.h"

enum { MAX_PORTS_LISTED = 256 };

static const struct {
	const char *name, *text;
} lags[] = {
	[PKEYS_PENDING] = { "pending", "has not taken its P_Keys yet" },
	[PKEYS_NOT_ANSWERING] = { "not_answering",
				  "does not answer, and keeps the P_Keys that it had" },
	[PKEYS_TABLE_FULL] = { "table_full", "has no room for all its P_Keys" },
	[PKEYS_HELD] = { "held", "keeps its P_Keys until \"ibsmctl reload\" confirms the policy" },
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

static bool is_open_tenant(const uint16_t *keys, size_t count)
{
	bool is_open = false, is_tenant = false;

	for (size_t i = 0; i < count; i++) {
		uint16_t pkey = keys[i] & PKEY_BASE_MASK;

		is_open |= keys[i] == (PKEY_FULL | PKEY_DEFAULT);
		is_tenant |= pkey && pkey != PKEY_DEFAULT;
	}
	return is_open && is_tenant;
}

/* Whether the host, or a virtual function of it, is a tenant and a full default member too. */
static bool has_open_tenant(const struct control_call *call, uint32_t port)
{
	const struct vports *vports =
		vports_of_end_port(call->control->manager, call->view->topology, port);
	size_t count;
	const uint16_t *keys = view_pkeys(call->view, port, &count);

	FOR_EACH_FUNCTION(vport, vports)
		if (vport->is_served && is_open_tenant(vport->pkeys, vport_pkey_capacity(vport)))
			return true;
	return is_open_tenant(keys, count) && port != call->view->local_port;
}

static void check_host(struct control_call *call, uint32_t port)
{
	const struct topology *topology = call->view->topology;
	uint32_t facing = topology->ports[port].peer;

	if (facing == NO_INDEX || view_port(call->view, port)->info.state != PORT_ACTIVE)
		return;
	if (has_open_tenant(call, port))
		list_port(call, topology_place(topology, port), "full_default_member",
			  "is a full member of the default partition, so it and every host reach "
			  "each other");
	if (!view_port(call->view, facing)->info.enforce_inbound)
		list_port(call, topology_place(topology, facing), "not_filtering",
			  "does not filter, so the host behind it can send with any P_Key");
}

static void add_note(void *notes, const char *text)
{
	json_array_append_new(notes, json_text(text));
}

struct absent_members {
	const struct control_call *call;
	struct live_member example;
	size_t count;
};

static void count_if_absent(void *context, const struct live_member *member)
{
	struct absent_members *absent = context;

	if (!is_port_or_function(absent->call->control->manager, absent->call->view->topology,
				 member->port_guid) &&
	    !absent->count++)
		absent->example = *member;
}

static void note_absent_members(const struct control_call *call, const struct warnings *notes)
{
	const struct partitions *of_file = config_of_files(call->view->config)->partitions;
	json_t *tables = table_store_saved(manager_tables(call->control->manager)), *row;
	struct absent_members absent = { .call = call };
	struct live_member member;
	const char *key;

	/* The check that names the lines of the file knows only physical ports. */
	if (manager_status(call->control->manager).vports)
		partitions_visit_listed_ports(of_file, count_if_absent, &absent);
	else
		partitions_check_guids(of_file, call->view->topology, notes);
	json_object_foreach(table_rows(tables, &partition_members_table), key, row)
		if (member_key_read(key, &member))
			count_if_absent(&absent, &member);
	if (absent.count)
		warnings_add(notes,
			     "%zu members, such as 0x%016" PRIx64
			     " of the partition 0x%04x, are no ports of the fabric",
			     absent.count, absent.example.port_guid, absent.example.pkey);
}

static void run_isolation(struct control_call *call)
{
	const struct topology *topology = call->view->topology;
	struct warnings notes = { add_note, json_array() };

	json_put(call->result, "notes", notes.context);
	json_put_count(call->result, "count", 0);
	if (!control_needs_master(call))
		return;
	manager_visit_lagging_ports(call->control->manager, 0, list_lagging_port, call);
	for (uint32_t i = 0; i < topology->end_port_count; i++)
		if (topology_is_host(topology, topology->end_ports[i]))
			check_host(call, topology->end_ports[i]);
	note_absent_members(call, &notes);
	if (!manager_keys(call->control->manager)->m_key)
		warnings_add(
			&notes,
			"the ports have no M_Key, so root on any host can rewrite P_Key tables");
}

const struct control_request isolation_request = {
	.name = "isolation",
	.is_privileged = true,
	.needs_view = true,
	.run = run_isolation,
};
