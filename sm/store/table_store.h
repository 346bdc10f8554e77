/*
 * The store of what operators change at run time, as typed tables of JSON rows. A change is a set
 * of edits that is taken whole or not at all, and gets the next sequence number. It comes into
 * force only once it is on disk: a failed write undoes every change that was waiting. Changes are
 * appended to a log, several in one write, and store.json is rewritten only when that log has grown
 * as large as it. The latest changes are kept as a feed, from which a standby's tables are brought
 * up to date.
 *
 * Tables and edits have one form, {TABLE: {KEY: ROW}}; in edits, a null row deletes. A row is never
 * changed once it has been handed over, since the saving thread shares it.
 */
#ifndef SM_STORE_TABLE_STORE_H
#define SM_STORE_TABLE_STORE_H

#include <sys/queue.h>

#include "base/json.h"
#include "base/state_file.h"
#include "sm/store/lineage.h"

struct table_type {
	const char *name;
	bool (*is_valid)(const char *key, json_t *row);
	/*
	 * Optional: keeps indexes in table_store_latest() up to date, as tables whose names start
	 * with a dot. before or after is NULL for a row that is added or deleted.
	 */
	void (*index)(json_t *latest, const char *key, const json_t *before, const json_t *after);
};

struct table_store_setup {
	struct loop *loop;
	struct store *store;
	const struct table_type *const *types; /* ends with NULL */
	/*
	 * These changes are in force now: they have reached the disk, or come from another manager.
	 * They have the form of table_store_changes().
	 */
	void (*changed)(void *context, const json_t *changes);
	void *context;
	/* Optional: a write has ended, well or badly. */
	void (*written)(void *context);
};

/* The caller's, to learn how a change ended. It starts zeroed. */
struct change_ticket {
	LIST_ENTRY(change_ticket) link;
	uint64_t sequence;
	/*
	 * -EINPROGRESS until the change is on disk and every live standby has it, and then 0. -EIO
	 * if it was undone. -EAGAIN if it is on disk, but this manager is no longer master.
	 */
	int result;
	struct error error;
	struct loop_timer *wake; /* optional: started when the result is there */
};

struct table_store;

/*
 * Load the other state files that operators change first: migration looks at them. Damage to both
 * store.json and its copy is an error. opened is to be closed even so.
 */
int table_store_open(const struct table_store_setup *setup, struct table_store **opened,
		     struct error *error);
/* NULL is allowed. */
void table_store_close(struct table_store *store);
struct state_file *table_store_file(const struct table_store *store);

/* The tables that are in force. Like the next two, they are borrowed until the loop runs again. */
json_t *table_store_saved(const struct table_store *store);
/* The tables with the unsaved changes too. A new change is checked against these. */
json_t *table_store_latest(const struct table_store *store);
/* The feed, oldest first: objects with sequence, term, time, by, summary and edits. */
json_t *table_store_changes(const struct table_store *store);

/*
 * edits must not be changed afterwards. by says who asked, and summary for what. ticket may be
 * NULL. With NULL for edits, the change stands for one of another state file, so that the sequence
 * number tells which manager has the later version of that too.
 */
void table_store_commit(struct table_store *store, json_t *edits, const char *by,
			const char *summary, struct change_ticket *ticket);
/* Gives ticket the outcome of the latest change. */
void table_store_await(struct table_store *store, struct change_ticket *ticket);
/* Before a ticket is freed. Its change goes on. */
void change_ticket_drop(struct change_ticket *ticket);

/* A table of tables or of edits. NULL, which Jansson reads as empty, if it has no row. */
json_t *table_rows(const json_t *tables, const struct table_type *type);
/* The same by name, and made if need be. */
json_t *table_provide(json_t *tables, const char *name);
/* Takes row over. NULL deletes. */
void table_edit(json_t *edits, const struct table_type *type, const char *key, json_t *row);
/* New edits that have the effect of an array of changes. */
json_t *edits_of_changes(const json_t *changes);

/* The rest is for replication. */

/* The lineage of the changes that are in force. */
const struct lineage *table_store_lineage(const struct table_store *store);
uint64_t table_store_latest_sequence(const struct table_store *store);
/* Whether a restart would find every change. */
bool table_store_is_on_disk(const struct table_store *store);
/*
 * Every live standby has the changes up to sequence, so their tickets may end. At first, all may.
 */
void table_store_confirm(struct table_store *store, uint64_t sequence);
/* Ends the tickets that only wait for a standby, with -EAGAIN. */
void table_store_give_up_confirming(struct table_store *store);

/*
 * A new object that brings a store of the other lineage to the same contents as this one: with
 * "changes" if the feed reaches back far enough, and otherwise with the whole store as "contents".
 */
json_t *table_store_export(const struct table_store *store, const struct lineage *other);
/* Whether update is such an object, is valid, and fits this store. */
bool table_store_can_import(const struct table_store *store, json_t *update);
/* The update is in force at once, and is saved later. This store's unsaved changes are undone. */
void table_store_import(struct table_store *store, json_t *update);

#endif
