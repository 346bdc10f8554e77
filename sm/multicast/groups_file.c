/* Groups as they are stored. A member is one string, since there can be very many. */
#include "base/alloc.h"
#include "sm/multicast/groups.h"
#include "sm/store/stored.h"

static json_t *snapshot_group(const struct group *group)
{
	json_t *members = json_array();

	HASH_FOR_EACH(member, group->members) {
		const uint64_t numbers[] = { member->guid, member->port_guid, member->asked_by,
					     member->join_state };

		json_array_append_new(members, stored_numbers(numbers, ARRAY_SIZE(numbers)));
	}
	return json_pack("{so so so}", "record", stored_record(&group->record), "created_by",
			 stored_numbers(&group->created_by, 1), "members", members);
}

static json_t *snapshot(void *context)
{
	const struct groups *groups = context;
	json_t *list = json_array();

	HASH_FOR_EACH(group, groups->by_mgid)
		json_array_append_new(list, snapshot_group(group));
	return json_pack("{so}", "groups", list);
}

static bool restore_member(struct groups *groups, struct group *group, json_t *stored)
{
	uint64_t numbers[4];

	if (!stored_read_numbers(stored, numbers, ARRAY_SIZE(numbers)) || numbers[3] > 15)
		return false;
	groups_set_member(groups, group,
			  &(struct member){ .guid = numbers[0],
					    .port_guid = numbers[1],
					    .asked_by = numbers[2],
					    .join_state = (uint8_t)numbers[3] });
	return true;
}

static bool restore_group(void *context, json_t *stored)
{
	struct groups *groups = context;
	struct sa_record record = { .layout = &sa_member_layout };
	json_t *members = json_object_get(stored, "members"), *member;
	uint64_t created_by;
	size_t index;

	if (!stored_read_record(json_object_get(stored, "record"), &record) ||
	    !stored_read_numbers(json_object_get(stored, "created_by"), &created_by, 1) ||
	    sa_get(&record, MCMEMBER_MLID) - LID_MULTICAST_BASE >= MLID_COUNT ||
	    groups_find(groups, record.bytes))
		return false;

	struct group *group = groups_add(groups, &record, created_by, NULL);

	json_array_foreach(members, index, member)
		if (!restore_member(groups, group, member))
			return false;
	return true;
}

static bool restore(void *context, json_t *document)
{
	return stored_read_list(document, "groups", restore_group, context);
}

static void forget(void *context)
{
	groups_forget_all(context);
}

const struct state_format groups_format = {
	.name = "multicast.json",
	.version = 1,
	.snapshot = snapshot,
	.restore = restore,
	.forget = forget,
};
