#include "sm/control/access_change.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "protocol/describe.h"
#include "sm/sa/visibility.h"

enum { BEFORE, AFTER, TIMES };

struct group {
	UT_hash_handle hh;
	json_t *item;
	size_t after_at;
	uint16_t keys[]; /* those before and those after, each list ending with 0 */
};

struct grouping {
	const struct partitions *policies[TIMES];
	uint16_t pkey;
	uint16_t *keys; /* scratch */
	struct group *groups;
	json_t *items;
};

static const uint16_t *keys_at(const struct group *group, unsigned int time)
{
	return group->keys + (time == AFTER ? group->after_at : 0);
}

static void add_port(struct grouping *grouping, const struct view *view, uint32_t port)
{
	struct partition_subject subject = visibility_subject(view, port);
	size_t count = 0, after_at = 0;
	bool is_member = false;
	struct group *group;

	for (unsigned int time = 0; time < TIMES; time++) {
		after_at = count;
		count += partitions_keys_of(grouping->policies[time], &subject, false,
					    grouping->keys + count);
		grouping->keys[count++] = 0;
	}
	for (size_t i = 0; i < count; i++)
		is_member |= (grouping->keys[i] & PKEY_BASE_MASK) == grouping->pkey;
	if (!is_member)
		return;

	unsigned int bytes = (unsigned int)(count * sizeof(uint16_t));

	HASH_FIND(hh, grouping->groups, grouping->keys, bytes, group);
	if (!group) {
		group = xcalloc(1, sizeof(*group) + bytes);
		memcpy(group->keys, grouping->keys, bytes);
		group->after_at = after_at;
		group->item = json_pack("{s[] s[] s[]}", "ports", "gains", "losses");
		json_array_append_new(grouping->items, group->item);
		HASH_ADD_KEYPTR(hh, grouping->groups, group->keys, bytes, group);
	}
	json_array_append_new(json_object_get(group->item, "ports"),
			      describe_end_port(view->topology, port));
}

/* held has one port's keys, by their low 15 bits. */
static bool can_talk(const uint16_t *held, const uint16_t *keys)
{
	for (; *keys; keys++)
		if (held[*keys & PKEY_BASE_MASK] &&
		    (held[*keys & PKEY_BASE_MASK] | *keys) & PKEY_FULL)
			return true;
	return false;
}

static void compare_with_later_groups(const struct group *group, json_int_t position)
{
	uint16_t(*held)[PKEY_BASE_MASK + 1] = xcalloc(TIMES, sizeof(*held));
	bool is_alone = json_array_size(json_object_get(group->item, "ports")) == 1;

	for (unsigned int time = 0; time < TIMES; time++)
		for (const uint16_t *key = keys_at(group, time); *key; key++)
			held[time][*key & PKEY_BASE_MASK] = *key;
	for (const struct group *other = group; other; other = other->hh.next, position++) {
		bool did = can_talk(held[BEFORE], keys_at(other, BEFORE));
		bool will = can_talk(held[AFTER], keys_at(other, AFTER));

		if (did != will && (other != group || !is_alone))
			json_array_append_new(
				json_object_get(group->item, will ? "gains" : "losses"),
				json_integer(position));
	}
	free(held);
}

json_t *access_change_describe(const struct view *view, const struct partitions *before,
			       const struct partitions *after, uint16_t pkey)
{
	struct grouping grouping = {
		.policies = { before, after },
		.pkey = pkey,
		.keys = xcalloc(2 * (before->count + after->count) + TIMES, sizeof(uint16_t)),
		.items = json_array(),
	};
	json_int_t position = 0;

	for (uint32_t i = 0; i < view->topology->end_port_count; i++)
		add_port(&grouping, view, view->topology->end_ports[i]);
	if (json_array_size(grouping.items) > MAX_ACCESS_GROUPS) {
		json_decref(grouping.items);
		grouping.items = NULL;
	} else {
		HASH_FOR_EACH(group, grouping.groups)
			compare_with_later_groups(group, position++);
	}
	HASH_FREE_ALL(grouping.groups, free);
	free(grouping.keys);
	return grouping.items;
}
