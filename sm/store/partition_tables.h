/* The rows of the partitions that were made at run time, and of their members. */
#ifndef SM_STORE_PARTITION_TABLES_H
#define SM_STORE_PARTITION_TABLES_H

#include "conf/partitions.h"
#include "sm/store/table_store.h"

enum { MAX_PARTITION_NAME_BYTES = 64 };

/* Keyed by "PKEY" and by "PKEY/PORT_GUID". */
extern const struct table_type partitions_table, partition_members_table;

/* Letters, digits and "_.-", and no number, which would be taken for a P_Key. */
bool partition_name_is_valid(const char *name);

/* False for a row that is not valid. The name is borrowed from the row. */
bool partition_row_read(const char *key, json_t *row, struct live_partition *partition);
/* False if tables have no such partition. */
bool partition_row_find(const json_t *tables, uint16_t pkey, struct live_partition *partition);
void partition_row_put(json_t *edits, const struct live_partition *partition);
void partition_row_delete(json_t *edits, uint16_t pkey);

/* Fills in only the P_Key and the GUID. */
bool member_key_read(const char *key, struct live_member *member);
bool member_row_read(const char *key, json_t *row, struct live_member *member);
void member_row_put(json_t *edits, const struct live_member *member);
void member_row_delete(json_t *edits, uint16_t pkey, uint64_t port_guid);

/* These need the indexes, which only table_store_latest() has. Case does not matter in a name. */
bool partition_row_find_named(const json_t *latest, const char *name,
			      struct live_partition *partition);
/* An object whose keys are those of a partition's members; NULL if it never had any. */
json_t *member_keys_of(const json_t *latest, uint16_t pkey);
/* The partition that has index 0 of a port's table, or 0. */
uint16_t member_index0_pkey(const json_t *latest, uint64_t port_guid);

#endif
