#include "sm/store/partition_tables.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { PKEY_TEXT_BYTES = 6, GUID_TEXT_BYTES = 18, MAX_MTU_CODE = 5, MAX_SL = 15 };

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

const struct table_type partitions_table = { "partitions", is_valid_partition };
const struct table_type partition_members_table = { "partition_members", is_valid_member };
