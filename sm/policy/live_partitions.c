#include "sm/policy/live_partitions.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

const struct config *live_partitions_edit(const struct config *config, json_t *edits)
{
	json_t *partition_rows = table_rows(edits, &partitions_table), *row;
	json_t *member_rows = table_rows(edits, &partition_members_table);
	size_t member_count = json_object_size(member_rows);
	const char *key;

	if (!json_object_size(partition_rows) && !member_count)
		return config_ref(config);

	struct partition_edits read = {
		.partitions =
			xcalloc(json_object_size(partition_rows) + 1, sizeof(*read.partitions)),
		.added = xcalloc(member_count + 1, sizeof(*read.added)),
		.removed = xcalloc(member_count + 1, sizeof(*read.removed)),
	};

	json_object_foreach(partition_rows, key, row) {
		struct live_partition *partition = &read.partitions[read.partition_count++];

		/* Of a row that is deleted, this reads only the P_Key. */
		partition_row_read(key, row, partition);
		/* As for the file: without QoS, no SL but 0 is known to have a VL. */
		if (!config->options.qos)
			partition->sl = 0;
	}
	json_object_foreach(member_rows, key, row) {
		if (json_is_null(row))
			member_key_read(key, &read.removed[read.removed_count++]);
		else
			member_row_read(key, row, &read.added[read.added_count++]);
	}
	config = config_with_partitions(config_of_files(config),
					partitions_edit(config->partitions, &read));
	free(read.partitions);
	free(read.added);
	free(read.removed);
	return config;
}

const struct config *live_partitions_join(const struct config *config, json_t *tables)
{
	return live_partitions_edit(config_of_files(config), tables);
}

const struct partition *partition_named(const struct config *config, const char *name)
{
	const struct partitions *partitions = config->partitions;

	for (size_t i = 0; i < partitions->count; i++)
		if (!strcasecmp(partitions->list[i].name, name))
			return &partitions->list[i];
	return NULL;
}

static const struct partition *rival_in_file(const struct config *config,
					     const struct live_partition *partition)
{
	const struct partition *rival =
		partitions_find(config_of_files(config)->partitions, partition->pkey);

	return rival ? rival : partition_named(config_of_files(config), partition->name);
}

int live_partitions_check(const struct config *config, json_t *tables, struct error *error)
{
	struct live_partition partition;
	const char *key;
	json_t *row;

	json_object_foreach(table_rows(tables, &partitions_table), key, row) {
		partition_row_read(key, row, &partition);

		const struct partition *rival = rival_in_file(config, &partition);

		if (rival)
			return error_set(
				error, -EEXIST,
				"%s: \"%s\" (0x%04x) has the name or the P_Key of \"%s\" (0x%04x), "
				"which was made at run time; change the file, or first run "
				"\"ibsmctl partition delete %s\"",
				config->options.partition_config_file, rival->name, rival->pkey,
				partition.name, partition.pkey, partition.name);
	}
	return 0;
}

int live_partitions_find(const struct config *config, json_t *tables, const char *text,
			 struct live_partition *partition, struct error *error)
{
	uint64_t number = 0;
	bool is_pkey = text_to_unsigned(text, UINT16_MAX, &number);
	uint16_t pkey = number & PKEY_BASE_MASK;

	if (is_pkey ? partition_row_find(tables, pkey, partition) :
		      partition_row_find_named(tables, text, partition))
		return 0;
	if (is_pkey ? partitions_find(config_of_files(config)->partitions, pkey) :
		      partition_named(config_of_files(config), text))
		return error_set(
			error, -EPERM,
			"the partition \"%.64s\" can be changed only in the partition file", text);
	return error_set(error, -ENOENT, "there is no partition \"%.64s\"", text);
}

static int check_definition(const struct config *config, json_t *tables,
			    const struct live_partition *partition, struct error *error)
{
	struct live_partition namesake;

	if (!partition->pkey || partition->pkey >= PKEY_DEFAULT)
		return error_set(error, -EINVAL, "a new P_Key must lie between 0x0001 and 0x7ffe");
	if (!partition_name_is_valid(partition->name))
		return error_set(error, -EINVAL,
				 "a partition's name has up to %d letters, digits and \"_.-\", "
				 "and is not a number",
				 MAX_PARTITION_NAME_BYTES);

	const struct partition *rival = rival_in_file(config, partition);

	if (rival)
		return error_set(error, -EPERM, "the partition file has \"%s\", with P_Key 0x%04x",
				 rival->name, rival->pkey);
	if (partition_row_find_named(tables, partition->name, &namesake) &&
	    namesake.pkey != partition->pkey)
		return error_set(error, -EEXIST, "the partition \"%s\" exists, with P_Key 0x%04x",
				 namesake.name, namesake.pkey);
	return 0;
}

static int refuse_index0(uint64_t port_guid, uint16_t pkey, struct error *error)
{
	return error_set(error, -EEXIST,
			 "index 0 of the port 0x%016" PRIx64 " is taken by the partition 0x%04x",
			 port_guid, pkey);
}

/* A port's table has one first slot. */
static int check_index0(const struct config *config, json_t *tables,
			const struct partition_change *change, struct error *error)
{
	const struct partitions *file = config_of_files(config)->partitions;
	uint16_t *keys = xcalloc(2 * file->count, sizeof(*keys));
	int result = 0;

	for (size_t i = 0; !result && i < change->member_count; i++) {
		struct partition_subject subject = { change->members[i].port_guid, NODE_CA, false };

		if (!change->members[i].index0)
			continue;

		uint16_t holder = member_index0_pkey(tables, subject.port_guid);

		partitions_keys_of(file, &subject, false, keys);
		if (partitions_find(file, keys[0])->index0)
			holder = keys[0] & PKEY_BASE_MASK;
		if (holder && holder != change->partition.pkey)
			result = refuse_index0(subject.port_guid, holder, error);
	}
	free(keys);
	return result;
}

static void remove_all_members(json_t *tables, uint16_t pkey, json_t *edits)
{
	json_t *members = member_keys_of(tables, pkey), *ignored;
	const char *key;

	json_object_foreach(members, key, ignored)
		table_edit(edits, &partition_members_table, key, NULL);
}

/* Whether edits, which only remove, take away the last member. */
static bool is_emptied(json_t *tables, uint16_t pkey, const json_t *edits)
{
	const json_t *removed = table_rows(edits, &partition_members_table);
	json_t *members = member_keys_of(tables, pkey), *ignored;
	const char *key;

	json_object_foreach(members, key, ignored) {
		if (!json_object_get(removed, key))
			return false;
	}
	return json_object_size(members);
}

static size_t count_members_after(const json_t *tables, const json_t *edits)
{
	json_t *members = table_rows(tables, &partition_members_table), *row;
	size_t count = json_object_size(members);
	const char *key;

	json_object_foreach(table_rows(edits, &partition_members_table), key, row) {
		count += !json_is_null(row);
		count -= json_object_get(members, key) != NULL;
	}
	return count;
}

static int plan_additions(const struct config *config, json_t *tables,
			  const struct partition_change *change, json_t *edits, struct error *error)
{
	int result = check_definition(config, tables, &change->partition, error);

	if (!result)
		result = check_index0(config, tables, change, error);
	if (result)
		return result;
	partition_row_put(edits, &change->partition);
	for (size_t i = 0; i < change->member_count; i++)
		member_row_put(edits, &change->members[i]);
	if (count_members_after(tables, edits) > MAX_LIVE_MEMBERS)
		return error_set(error, -E2BIG, "the partitions may have %d members in all",
				 MAX_LIVE_MEMBERS);
	return 0;
}

int live_partitions_plan(const struct config *config, json_t *tables,
			 const struct partition_change *change, json_t *edits, struct error *error)
{
	uint16_t pkey = change->partition.pkey;

	if (change->kind == CHANGE_REPLACE || change->kind == CHANGE_DELETE)
		remove_all_members(tables, pkey, edits);
	if (change->kind == CHANGE_ADD || change->kind == CHANGE_REPLACE)
		return plan_additions(config, tables, change, edits, error);
	for (size_t i = 0; i < change->member_count; i++)
		member_row_delete(edits, pkey, change->members[i].port_guid);
	if (change->kind == CHANGE_DELETE ||
	    (change->deletes_if_emptied && is_emptied(tables, pkey, edits)))
		partition_row_delete(edits, pkey);
	return 0;
}

char *live_partitions_summary(const struct partition_change *change, const char *verb,
			      const json_t *edits)
{
	size_t count = json_object_size(table_rows(edits, &partition_members_table));

	return xasprintf("%s %s (0x%04x): %zu port%s", verb, change->partition.name,
			 change->partition.pkey, count, count == 1 ? "" : "s");
}

bool live_partitions_are_changed(const json_t *change)
{
	const json_t *edits = json_object_get(change, "edits");

	return table_rows(edits, &partitions_table) || table_rows(edits, &partition_members_table);
}

struct guid_list live_partitions_changed_ports(const json_t *edits)
{
	json_t *rows = table_rows(edits, &partition_members_table), *row;
	struct guid_list ports = { xcalloc(json_object_size(rows) + 1, sizeof(uint64_t)), 0 };
	struct live_member member;
	const char *key;

	json_object_foreach(rows, key, row) {
		if (member_key_read(key, &member))
			ports.guids[ports.count++] = member.port_guid;
	}
	return ports;
}
