/* The requests that create, change and delete partitions, and the log of those changes. */
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "base/alloc.h"
#include "fabric/node_set.h"
#include "protocol/describe.h"
#include "sm/control/access_change.h"
#include "sm/control/request.h"
#include "sm/control/vports.h"
#include "sm/health/health.h"
#include "sm/policy/live_partitions.h"

struct members {
	struct live_member model; /* what each is, but for its GUID */
	struct live_member *list;
	size_t count, capacity;
};

static json_t *latest_tables(const struct control_call *call)
{
	return table_store_latest(manager_tables(call->control->manager));
}

static void add_member(struct members *members, uint64_t port_guid)
{
	members->model.port_guid = port_guid;
	if (port_guid)
		*ARRAY_PUSH(members->list, members->count, members->capacity) = members->model;
}

static int resolve(const struct topology *topology, const json_t *nodes, unsigned int flags,
		   struct members *members, struct error *error)
{
	size_t count = json_array_size(nodes);
	const char **words = xcalloc(count + 1, sizeof(*words));
	struct node_set set;

	for (size_t i = 0; i < count; i++) {
		const json_t *word = json_array_get(nodes, i);

		words[i] = json_is_string(word) ? json_string_value(word) : "";
	}

	int result = node_set_resolve(topology, words, count,
				      flags | NODE_SET_MAY_HAVE_ABSENT_GUIDS, &set, error);

	free(words);
	if (result)
		return result;
	for (size_t i = 0; i < set.end_port_count; i++)
		add_member(members, topology->ports[set.end_ports[i]].guid);
	for (size_t i = 0; i < set.absent_guid_count; i++)
		add_member(members, set.absent_guids[i]);
	node_set_clear(&set);
	return 0;
}

/* A revocation must also reach the adapters that are down at the moment. */
static int resolve_for_removal(const struct control_call *call, const json_t *nodes,
			       struct members *members, struct error *error)
{
	const struct topology *known = health_known_topology(call->control->health);
	struct error ignored;

	if (!known || resolve(known, nodes, 0, members, error))
		return resolve(call->view->topology, nodes, 0, members, error);
	resolve(call->view->topology, nodes, NODE_SET_MAY_HAVE_GAPS, members, &ignored);
	return 0;
}

static void warn(struct control_call *call, const char *text)
{
	json_array_append_new(json_object_get(call->result, "warnings"), json_text(text));
}

static void warn_of_members(struct control_call *call, const struct partition_change *change)
{
	const struct partitions *partitions = manager_config(call->control->manager)->partitions;
	size_t absent = 0, open = 0;
	uint64_t example = 0;
	struct error text;

	for (size_t i = 0; change->kind == CHANGE_ADD && i < change->member_count; i++) {
		struct partition_subject subject = { change->members[i].port_guid, NODE_CA, false };

		if (!is_port_or_function(call->control->manager, call->view->topology,
					 subject.port_guid) &&
		    !absent++)
			example = subject.port_guid;
		open += partitions_membership(partitions, partitions->list, &subject) >=
			MEMBER_FULL;
	}
	error_set(&text, 0,
		  "%zu of the GUIDs, such as 0x%016" PRIx64
		  ", are no ports of the fabric; they get their keys when they come",
		  absent, example);
	if (absent)
		warn(call, text.text);
	if (open)
		warn(call,
		     "full members of the default partition reach every host; to keep tenants "
		     "apart, put \"Default=0x7fff: ALL=limited;\" in the partition file");
}

static void rehearse(struct control_call *call, uint16_t pkey, json_t *edits)
{
	const struct config *config = manager_config(call->control->manager);
	const struct config *before = live_partitions_join(config, latest_tables(call));
	const struct config *after = live_partitions_edit(before, edits);
	json_t *groups =
		access_change_describe(call->view, before->partitions, after->partitions, pkey);

	if (groups)
		json_put(call->result, "groups", groups);
	else
		control_fail(call, "refused",
			     "its members have more than %d different sets of partitions, too many "
			     "for a dry run",
			     MAX_ACCESS_GROUPS);
	config_unref(after);
	config_unref(before);
}

static void carry_out(struct control_call *call, const struct partition_change *change,
		      const char *verb)
{
	json_t *edits = json_object();
	struct error error;

	json_put_text(call->result, "name", change->partition.name);
	json_put(call->result, "pkey", describe_pkey(change->partition.pkey));
	json_put(call->result, "warnings", json_array());
	warn_of_members(call, change);
	if (live_partitions_plan(manager_config(call->control->manager), latest_tables(call),
				 change, edits, &error)) {
		control_fail(call, "refused", "%s", error.text);
	} else if (json_get_flag(call->arguments, "dry_run")) {
		rehearse(call, change->partition.pkey, edits);
	} else {
		char *summary = live_partitions_summary(change, verb, edits);

		control_put_rounds(call);
		control_commit(call, edits, summary);
		free(summary);
	}
	json_put_count(call->result, "ports",
		       json_object_size(table_rows(edits, &partition_members_table)));
	json_decref(edits);
}

static void run_create(struct control_call *call)
{
	struct partition_change change = {
		.kind = CHANGE_ADD,
		.partition = { .name = json_get_text(call->arguments, "name"),
			       .ipoib = json_get_flag(call->arguments, "ipoib"),
			       .mtu = DEFAULT_GROUP_MTU,
			       .rate = DEFAULT_GROUP_RATE },
	};
	struct live_partition existing;
	uint64_t pkey = 0;

	if (!control_needs_master(call) || !control_number(call, "pkey", UINT16_MAX, &pkey))
		return;
	change.partition.pkey = pkey & PKEY_BASE_MASK;
	if (partition_row_find(latest_tables(call), change.partition.pkey, &existing)) {
		/* A script may repeat itself, but must not take over another tenant's key. */
		if (strcasecmp(existing.name, change.partition.name) != 0 ||
		    existing.ipoib != change.partition.ipoib) {
			control_fail(call, "refused",
				     "the partition \"%s\" exists, with P_Key 0x%04x and %s IPoIB",
				     existing.name, existing.pkey,
				     existing.ipoib ? "with" : "without");
			return;
		}
		change.partition = existing;
	}
	carry_out(call, &change, "create");
}

static void change_existing(struct control_call *call, struct partition_change change,
			    const char *verb)
{
	const json_t *nodes = json_object_get(call->arguments, "nodes");
	struct members members = { .model = { .is_full = !json_get_flag(call->arguments, "limited"),
					      .index0 =
						      json_get_flag(call->arguments, "index0") } };
	struct error error;

	if (!control_needs_master(call))
		return;

	int result = live_partitions_find(
		manager_config(call->control->manager), latest_tables(call),
		json_get_text(call->arguments, "name"), &change.partition, &error);

	members.model.pkey = change.partition.pkey;
	if (!result && change.kind == CHANGE_ADD)
		result = resolve(call->view->topology, nodes, 0, &members, &error);
	if (!result && change.kind == CHANGE_REMOVE)
		result = resolve_for_removal(call, nodes, &members, &error);
	if (!result && change.kind != CHANGE_DELETE && !members.count)
		result = error_set(&error, -EINVAL, "no port is named");
	change.members = members.list;
	change.member_count = members.count;
	if (result)
		control_fail(call, result == -EPERM ? "refused" : "bad_request", "%s", error.text);
	else
		carry_out(call, &change, verb);
	free(members.list);
}

static void run_add(struct control_call *call)
{
	change_existing(call, (struct partition_change){ .kind = CHANGE_ADD }, "add to");
}

static void run_remove(struct control_call *call)
{
	change_existing(call, (struct partition_change){ .kind = CHANGE_REMOVE }, "remove from");
}

static void run_delete(struct control_call *call)
{
	change_existing(call, (struct partition_change){ .kind = CHANGE_DELETE }, "delete");
}

static bool finish_change(struct control_call *call)
{
	struct manager *manager = call->control->manager;

	if (!control_finish_commit(call))
		return false;
	if (call->failure || !call->ticket.sequence)
		return true;

	enum key_outcome outcome = manager_key_outcome(manager, call->ticket.sequence);

	if (outcome == KEYS_PENDING && !json_get_flag(call->arguments, "no_wait"))
		return false;
	json_put_flag(call->result, "applied", outcome == KEYS_APPLIED);
	if (outcome == KEYS_IN_DOUBT) {
		control_put_rounds(call);
		manager_request_round(manager);
	}
	return true;
}

#define CHANGE_REQUEST(action)                                        \
	const struct control_request partition_##action##_request = { \
		.name = "partition_" #action,                         \
		.is_privileged = true,                                \
		.needs_view = true,                                   \
		.changes_state = true,                                \
		.has_dry_run = true,                                  \
		.run = run_##action,                                  \
		.finish = finish_change,                              \
	}

CHANGE_REQUEST(create);
CHANGE_REQUEST(add);
CHANGE_REQUEST(remove);
CHANGE_REQUEST(delete);

static void run_partition_log(struct control_call *call)
{
	json_t *changes = table_store_changes(manager_tables(call->control->manager));

	for (size_t i = 0; i < json_array_size(changes); i++)
		if (live_partitions_are_changed(json_array_get(changes, i)))
			json_array_append(call->items, json_array_get(changes, i));
}

const struct control_request partition_log_request = {
	.name = "partition_log",
	.is_privileged = true,
	.run = run_partition_log,
};
