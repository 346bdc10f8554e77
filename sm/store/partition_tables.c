#include "sm/store/partition_tables.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { PKEY_TEXT_BYTES = 6, GUID_TEXT_BYTES = 18, MAX_MTU_CODE = 5, MAX_SL = 15 };

/* The indexes. Each gives the keys of rows. */
#define BY_NAME ".partitions_by_name"
#define BY_PARTITION ".members_by_partition"
#define BY_INDEX0_PORT ".index0_members_by_port"

/* A name in lower case. One that is too long stays too long, and so matches none. */
struct name_key {
	char text[MAX_PARTITION_NAME_BYTES + 2];
};

struct row_key {
	char text[32];
};

static struct row_key partition_key(uint16_t pkey)
{
	struct row_key key;

	snprintf(key.text, sizeof(key.text), "0x%04x", pkey);
	return key;
}

static struct row_key member_key(uint16_t pkey, uint64_t port_guid)
{
	struct row_key key;

	snprintf(key.text, sizeof(key.text), "0x%04x/0x%016" PRIx64, pkey, port_guid);
	return key;
}

/* Only in the spelling that is written, so that one thing cannot have two keys. */
static bool read_number(const char *text, size_t length, uint64_t *number)
{
	if (strncmp(text, "0x", 2) != 0 || strspn(text + 2, "0123456789abcdef") != length - 2)
		return false;
	*number = strtoull(text, NULL, 16);
	return *number;
}

static bool read_pkey(const char *key, char followed_by, uint16_t *pkey)
{
	uint64_t number;

	if (!read_number(key, PKEY_TEXT_BYTES, &number) || key[PKEY_TEXT_BYTES] != followed_by)
		return false;
	*pkey = (uint16_t)number;
	return number < PKEY_DEFAULT;
}

bool partition_name_is_valid(const char *name)
{
	uint64_t number;

	return text_is_plain_name(name, MAX_PARTITION_NAME_BYTES) &&
	       !text_to_unsigned(name, UINT64_MAX, &number);
}

bool partition_row_read(const char *key, json_t *row, struct live_partition *partition)
{
	int ipoib, mtu, rate, sl;

	if (!read_pkey(key, '\0', &partition->pkey) ||
	    json_unpack(row, "{ss sb si si si}", "name", &partition->name, "ipoib", &ipoib,
			"mtu_code", &mtu, "rate_code", &rate, "sl", &sl))
		return false;
	partition->ipoib = ipoib;
	partition->mtu = (uint8_t)mtu;
	partition->rate = (uint8_t)rate;
	partition->sl = (uint8_t)sl;
	return mtu >= 1 && mtu <= MAX_MTU_CODE && rate == partition->rate &&
	       link_mbps_from_rate_code(partition->rate) && sl >= 0 && sl <= MAX_SL;
}

bool partition_row_find(const json_t *tables, uint16_t pkey, struct live_partition *partition)
{
	struct row_key key = partition_key(pkey);
	json_t *row = json_object_get(table_rows(tables, &partitions_table), key.text);

	return row && partition_row_read(key.text, row, partition);
}

void partition_row_put(json_t *edits, const struct live_partition *partition)
{
	table_edit(edits, &partitions_table, partition_key(partition->pkey).text,
		   json_pack("{ss sb si si si}", "name", partition->name, "ipoib", partition->ipoib,
			     "mtu_code", partition->mtu, "rate_code", partition->rate, "sl",
			     partition->sl));
}

void partition_row_delete(json_t *edits, uint16_t pkey)
{
	table_edit(edits, &partitions_table, partition_key(pkey).text, NULL);
}

bool member_key_read(const char *key, struct live_member *member)
{
	return read_pkey(key, '/', &member->pkey) &&
	       read_number(key + PKEY_TEXT_BYTES + 1, GUID_TEXT_BYTES, &member->port_guid) &&
	       !key[PKEY_TEXT_BYTES + 1 + GUID_TEXT_BYTES];
}

bool member_row_read(const char *key, json_t *row, struct live_member *member)
{
	const json_t *full = json_object_get(row, "full"), *index0 = json_object_get(row, "index0");

	member->is_full = json_is_true(full);
	member->index0 = json_is_true(index0);
	return json_is_boolean(full) && json_is_boolean(index0) && member_key_read(key, member);
}

void member_row_put(json_t *edits, const struct live_member *member)
{
	table_edit(edits, &partition_members_table,
		   member_key(member->pkey, member->port_guid).text,
		   json_pack("{sb sb}", "full", member->is_full, "index0", member->index0));
}

void member_row_delete(json_t *edits, uint16_t pkey, uint64_t port_guid)
{
	table_edit(edits, &partition_members_table, member_key(pkey, port_guid).text, NULL);
}

static bool is_valid_partition(const char *key, json_t *row)
{
	struct live_partition partition;

	return partition_row_read(key, row, &partition) && partition_name_is_valid(partition.name);
}

static bool is_valid_member(const char *key, json_t *row)
{
	struct live_member member;

	return member_row_read(key, row, &member);
}

static struct name_key name_key(const char *name)
{
	struct name_key key = { "" };

	for (size_t i = 0; i < sizeof(key.text) - 1 && name[i]; i++)
		key.text[i] = (char)tolower((unsigned char)name[i]);
	return key;
}

/* Entries may trade their keys within one change, so only the holder of a key gives it up. */
static void release_index_key(json_t *index, const char *index_key, const char *row_key)
{
	if (!strcmp(json_get_text(index, index_key), row_key))
		json_object_del(index, index_key);
}

static void index_partition(json_t *tables, const char *key, const json_t *before,
			    const json_t *after)
{
	json_t *by_name = table_provide(tables, BY_NAME);

	if (before)
		release_index_key(by_name, name_key(json_get_text(before, "name")).text, key);
	if (after)
		json_put_text(by_name, name_key(json_get_text(after, "name")).text, key);
}

static void index_member(json_t *tables, const char *key, const json_t *before, const json_t *after)
{
	const char *port = key + PKEY_TEXT_BYTES + 1;
	struct row_key partition;

	snprintf(partition.text, sizeof(partition.text), "%.*s", PKEY_TEXT_BYTES, key);

	json_t *members = table_provide(table_provide(tables, BY_PARTITION), partition.text);

	if (after)
		json_put_flag(members, key, true);
	else
		json_object_del(members, key);
	if (json_get_flag(after, "index0"))
		json_put_text(table_provide(tables, BY_INDEX0_PORT), port, key);
	else
		release_index_key(json_object_get(tables, BY_INDEX0_PORT), port, key);
}

bool partition_row_find_named(const json_t *latest, const char *name,
			      struct live_partition *partition)
{
	const char *key = json_get_text(json_object_get(latest, BY_NAME), name_key(name).text);
	json_t *row = json_object_get(table_rows(latest, &partitions_table), key);

	return row && partition_row_read(key, row, partition);
}

json_t *member_keys_of(const json_t *latest, uint16_t pkey)
{
	return json_object_get(json_object_get(latest, BY_PARTITION), partition_key(pkey).text);
}

uint16_t member_index0_pkey(const json_t *latest, uint64_t port_guid)
{
	const char *key = json_get_text(json_object_get(latest, BY_INDEX0_PORT),
					member_key(0, port_guid).text + PKEY_TEXT_BYTES + 1);
	struct live_member member;

	return member_key_read(key, &member) ? member.pkey : 0;
}

const struct table_type partitions_table = { "partitions", is_valid_partition, index_partition };
const struct table_type partition_members_table = { "partition_members", is_valid_member,
						    index_member };
