/*
 * Partitions that are made and changed at run time. They stand beside those of the file, and share
 * no name and no P_Key with them, so each partition has one source.
 */
#ifndef SM_POLICY_LIVE_PARTITIONS_H
#define SM_POLICY_LIVE_PARTITIONS_H

#include "conf/config.h"
#include "sm/store/partition_tables.h"

enum { MAX_LIVE_MEMBERS = 1 << 18 };

/* A new reference to config, with the live partitions of tables in place of any that it had. */
const struct config *live_partitions_join(const struct config *config, json_t *tables);
/* A new reference to config, with edits made to the live partitions that it has. */
const struct config *live_partitions_edit(const struct config *config, json_t *edits);
/* Fails if the files of config use a name or a P_Key of tables. */
int live_partitions_check(const struct config *config, json_t *tables, struct error *error);
/*
 * By name or P_Key, in table_store_latest(). -ENOENT if there is none, and -EPERM if it belongs to
 * the file.
 */
int live_partitions_find(const struct config *config, json_t *tables, const char *text,
			 struct live_partition *partition, struct error *error);

struct partition_change {
	struct live_partition partition; /* as it is to be; it is created if need be */
	enum {
		CHANGE_ADD, /* or change the membership of those that are members */
		CHANGE_REMOVE,
		CHANGE_REPLACE,
		CHANGE_DELETE, /* the partition, with all its members */
	} kind;
	bool deletes_if_emptied;
	const struct live_member *members;
	size_t member_count;
};

/* Checks a change against the files and table_store_latest(), and adds what it takes to edits. */
int live_partitions_plan(const struct config *config, json_t *tables,
			 const struct partition_change *change, json_t *edits, struct error *error);

/* For the log: "add to blue (0x0020): 8 ports". Allocated. */
char *live_partitions_summary(const struct partition_change *change, const char *verb,
			      const json_t *edits);

/* For a change of the store's feed. */
bool live_partitions_are_changed(const json_t *change);
/* The ports whose memberships edits change. The caller frees the GUIDs. */
struct guid_list live_partitions_changed_ports(const json_t *edits);

/* A partition of config, live or of the file, or NULL. Case does not matter. */
const struct partition *partition_named(const struct config *config, const char *name);

#endif
