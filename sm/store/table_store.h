/*
 * What is wanted at run time, as typed tables of JSON rows. A change is a set of edits that is
 * taken whole or not at all, and gets the next sequence number. It counts only once it is on disk:
 * a failed save undoes every change that was waiting. The latest changes are kept, with their
 * edits, as a feed from which another copy of the tables can be brought up to date.
 *
 * Tables and edits have one form, {TABLE: {KEY: ROW}}; in edits, a null row deletes.
 * A row is never changed once it has been handed over, since the saving thread shares it.
 */
#ifndef SM_STORE_TABLE_STORE_H
#define SM_STORE_TABLE_STORE_H

#include <sys/queue.h>

#include "base/json.h"
#include "base/state_file.h"

struct table_type {
	const char *name;
	bool (*is_valid)(const char *key, json_t *row);
};

struct table_store_setup {
	struct loop *loop;
	struct store *store;
	const struct table_type *const *types; /* ends with NULL */
	/* These changes have just reached the disk. See table_store_changes(). */
	void (*changed)(void *context, const json_t *changes);
	void *context;
};

/* The caller's, to learn how a change ended. It starts zeroed. */
struct change_ticket {
	LIST_ENTRY(change_ticket) link;
	uint64_t sequence;
	int result; /* -EINPROGRESS, then 0 or -EIO */
	struct error error;
};

struct table_store;

/* Damage to both the file and its copy is an error. opened is to be closed even so. */
int table_store_open(const struct table_store_setup *setup, struct table_store **opened,
		     struct error *error);
/* NULL is allowed. */
void table_store_close(struct table_store *store);
struct state_file *table_store_file(const struct table_store *store);

/* These are borrowed until the loop runs again. The tables as they are on disk: */
json_t *table_store_saved(const struct table_store *store);
/* With the changes that wait to be saved too, which a new change has to agree with: */
json_t *table_store_latest(const struct table_store *store);
/* The feed, oldest first: objects with sequence, time, by, summary and edits. */
json_t *table_store_changes(const struct table_store *store);

/* edits must not be changed afterwards. by says who asked, and summary for what. */
void table_store_commit(struct table_store *store, json_t *edits, const char *by,
			const char *summary, struct change_ticket *ticket);
/* Before a ticket is freed. Its change goes on. */
void change_ticket_drop(struct change_ticket *ticket);

/* A table of tables or of edits. NULL, which Jansson reads as empty, if it has no row. */
json_t *table_rows(const json_t *tables, const struct table_type *type);
/* Takes row over. NULL deletes. */
void table_edit(json_t *edits, const struct table_type *type, const char *key, json_t *row);
/* New tables, which share their rows. edits may be NULL. */
json_t *tables_edited(json_t *tables, json_t *edits);

#endif
