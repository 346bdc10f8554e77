/* The calls that change partitions. Clients repeat them, so doing so is no error. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "sm/policy/live_partitions.h"
#include "sm/rest/call.h"

enum { MTU_CODE_2048 = 4, MTU_CODE_4096 = 5, MAX_SL = 15, MAX_GBPS = 100000 };

struct order {
	struct partition_change change;
	bool exists;
	char default_name[32];
	struct live_member *members;
	size_t capacity;
};

/* NULL if it is absent or null. */
static json_t *field(const struct rest_call *call, const char *name)
{
	json_t *value = json_object_get(call->fields, name);

	return json_is_null(value) ? NULL : value;
}

static bool read_flag(struct rest_call *call, const char *name, bool *flag)
{
	const json_t *value = field(call, name);

	if (value)
		*flag = json_is_true(value);
	return !value || json_is_boolean(value) ||
	       rest_fail(call, REST_BAD_REQUEST, "%s must be true or false", name);
}

static bool read_membership(struct rest_call *call, const json_t *value, bool *is_full)
{
	const char *text = json_is_string(value) ? json_string_value(value) : "";

	*is_full = !value || !strcasecmp(text, "full");
	return *is_full || !strcasecmp(text, "limited") ||
	       rest_fail(call, REST_BAD_REQUEST, "a membership must be \"full\" or \"limited\"");
}

static bool read_qos(struct rest_call *call, struct live_partition *partition)
{
	const json_t *mtu = field(call, "mtu_limit"), *sl = field(call, "service_level"),
		     *rate = field(call, "rate_limit");
	json_int_t kib = json_integer_value(mtu), level = json_integer_value(sl);
	uint32_t mbps = (uint32_t)(MIN(MAX(json_number_value(rate), 0), MAX_GBPS) * 1e3);
	uint8_t code = link_rate_code(mbps, RATE_CODE_HIGHEST);

	if (mtu && kib != 2 && kib != 4)
		return rest_fail(call, REST_BAD_REQUEST, "mtu_limit must be 2 or 4");
	if (sl && (!json_is_integer(sl) || level < 0 || level > MAX_SL))
		return rest_fail(call, REST_BAD_REQUEST, "service_level must be from 0 to 15");
	if (level && !manager_config(call->manager)->options.qos)
		return rest_fail(call, REST_BAD_REQUEST,
				 "a service_level other than 0 needs the option `qos TRUE`");
	if (rate && link_mbps_from_rate_code(code) != mbps)
		return rest_fail(
			call, REST_BAD_REQUEST,
			"rate_limit must be a rate of InfiniBand in Gb/s, such as 2.5 or 200");
	if (mtu)
		partition->mtu = kib == 2 ? MTU_CODE_2048 : MTU_CODE_4096;
	if (sl)
		partition->sl = (uint8_t)level;
	if (rate)
		partition->rate = code;
	return true;
}

/* Starts an order with the partition as it is, or as a new one is by default. */
static bool find_partition(struct rest_call *call, struct order *order)
{
	const char *text =
		call->fields ? json_string_value(field(call, "pkey")) : call->path_values[0];
	struct live_partition *partition = &order->change.partition;
	uint16_t pkey;

	if (!rest_read_pkey(call, text, &pkey))
		return false;
	if (partitions_find(config_of_files(manager_config(call->manager))->partitions, pkey))
		return rest_fail(call, REST_FORBIDDEN,
				 "the partition 0x%x can be changed only in the partition file",
				 pkey);
	snprintf(order->default_name, sizeof(order->default_name), "api_pkey_0x%x", pkey);
	*partition = (struct live_partition){ order->default_name, pkey, true, DEFAULT_GROUP_MTU,
					      DEFAULT_GROUP_RATE,  0 };
	order->exists = partition_row_find(table_store_latest(manager_tables(call->manager)), pkey,
					   partition);
	return true;
}

/* Adding members keeps a partition's name, IPoIB and QoS, since those it has rely on them. */
static bool read_definition(struct rest_call *call, struct order *order)
{
	struct live_partition given = order->change.partition;

	if (!read_flag(call, "ip_over_ib", &given.ipoib) || !read_qos(call, &given))
		return false;
	if (field(call, "partition_name"))
		given.name = json_get_text(call->fields, "partition_name");
	if (!order->exists || order->change.kind == CHANGE_REPLACE)
		order->change.partition = given;
	return true;
}

static bool add_member(struct rest_call *call, struct order *order, const char *guid,
		       struct live_member member)
{
	member.pkey = order->change.partition.pkey;
	if (!rest_read_guid(call, guid, &member.port_guid))
		return false;
	*ARRAY_PUSH(order->members, order->change.member_count, order->capacity) = member;
	return true;
}

static bool read_members(struct rest_call *call, struct order *order)
{
	const json_t *guids = field(call, "guids"), *each = field(call, "memberships"),
		     *common = field(call, "membership");
	struct live_member member = { 0 };

	if (!json_is_array(guids))
		return rest_fail(call, REST_BAD_REQUEST, "guids must be an array");
	if (each &&
	    (common || !json_is_array(each) || json_array_size(each) != json_array_size(guids)))
		return rest_fail(
			call, REST_BAD_REQUEST,
			"memberships must have an entry for each GUID, and excludes membership");
	if (!read_flag(call, "index0", &member.index0))
		return false;
	for (size_t i = 0; i < json_array_size(guids); i++)
		if (!read_membership(call, each ? json_array_get(each, i) : common,
				     &member.is_full) ||
		    !add_member(call, order, json_string_value(json_array_get(guids, i)), member))
			return false;
	return true;
}

static void commit(struct rest_call *call, struct order *order, const char *verb)
{
	struct table_store *store = manager_tables(call->manager);
	json_t *edits = json_object();
	struct error error;

	order->change.members = order->members;
	if (live_partitions_plan(manager_config(call->manager), table_store_latest(store),
				 &order->change, edits, &error)) {
		rest_fail(call, REST_BAD_REQUEST, "%s", error.text);
	} else {
		char *summary = live_partitions_summary(&order->change, verb, edits);
		char *by = xasprintf("token %s", call->user);

		table_store_commit(store, edits, by, summary, &call->ticket);
		free(by);
		free(summary);
	}
	json_decref(edits);
}

void rest_create_partition(struct rest_call *call)
{
	struct order order = { .change.kind = CHANGE_ADD };

	if (find_partition(call, &order) && read_definition(call, &order))
		commit(call, &order, "create");
}

void rest_delete_partition(struct rest_call *call)
{
	struct order order = { .change.kind = CHANGE_DELETE };

	if (find_partition(call, &order))
		commit(call, &order, "delete");
}

void rest_set_qos(struct rest_call *call)
{
	struct order order = { .change.kind = CHANGE_ADD };

	if (!find_partition(call, &order) || !read_qos(call, &order.change.partition))
		return;
	if (order.exists)
		commit(call, &order, "set the QoS of");
	else
		rest_fail(call, REST_NOT_FOUND, "there is no such partition");
}

static void put_members(struct rest_call *call, struct order *order, const char *verb)
{
	if (find_partition(call, order) && read_definition(call, order) &&
	    read_members(call, order))
		commit(call, order, verb);
	free(order->members);
}

void rest_add_members(struct rest_call *call)
{
	put_members(call, &(struct order){ .change.kind = CHANGE_ADD }, "add to");
}

void rest_replace_members(struct rest_call *call)
{
	put_members(call, &(struct order){ .change.kind = CHANGE_REPLACE },
		    "replace the members of");
}

void rest_remove_members_in_body(struct rest_call *call)
{
	struct order order = { .change = { .kind = CHANGE_REMOVE, .deletes_if_emptied = true } };

	if (find_partition(call, &order) && read_members(call, &order))
		commit(call, &order, "remove from");
	free(order.members);
}

void rest_remove_members_in_path(struct rest_call *call)
{
	struct order order = { .change = { .kind = CHANGE_REMOVE, .deletes_if_emptied = true } };
	char *list = xstrdup(call->path_values[1]), *rest = list;
	bool is_sound = find_partition(call, &order);

	while (is_sound && rest)
		is_sound = add_member(call, &order, strsep(&rest, ","), (struct live_member){ 0 });
	if (is_sound)
		commit(call, &order, "remove from");
	free(order.members);
	free(list);
}
