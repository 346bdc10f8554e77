#include "sm/store/table_store.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "protocol/describe.h"

/* Every save writes the feed too, so it is kept short. */
enum { MAX_FEED_CHANGES = 1000, MAX_FEED_EDITS = 10000 };

struct contents {
	uint64_t sequence;
	json_t *tables, *changes;
};

struct table_store {
	struct table_store_setup setup;
	struct state_file *file;
	struct contents saved, saving, latest; /* only the last is ever changed in place */
	LIST_HEAD(, change_ticket) tickets;
};

json_t *table_rows(const json_t *tables, const struct table_type *type)
{
	return json_object_get(tables, type->name);
}

static json_t *provide_table(json_t *tables, const char *name)
{
	if (!json_object_get(tables, name))
		json_put(tables, name, json_object());
	return json_object_get(tables, name);
}

void table_edit(json_t *edits, const struct table_type *type, const char *key, json_t *row)
{
	assert(!row || type->is_valid(key, row));
	json_put(provide_table(edits, type->name), key, row ? row : json_null());
}

static void apply_edits(json_t *tables, json_t *edits)
{
	const char *name, *key;
	json_t *rows, *row;

	json_object_foreach(edits, name, rows) {
		json_t *table = provide_table(tables, name);

		json_object_foreach(rows, key, row) {
			if (json_is_null(row))
				json_object_del(table, key);
			else
				json_object_set_nocheck(table, key, row);
		}
	}
}

json_t *tables_edited(json_t *tables, json_t *edits)
{
	json_t *copy = json_object();

	apply_edits(copy, tables);
	apply_edits(copy, edits);
	return copy;
}

static void replace(struct contents *contents, struct contents with)
{
	json_decref(contents->tables);
	json_decref(contents->changes);
	*contents = with;
}

static struct contents copy_of(const struct contents *contents)
{
	return (struct contents){ contents->sequence, tables_edited(contents->tables, NULL),
				  json_copy(contents->changes) };
}

static size_t count_edits(const json_t *change)
{
	const char *name;
	json_t *rows;
	size_t count = 0;

	json_object_foreach(json_object_get(change, "edits"), name, rows)
		count += json_object_size(rows);
	return count;
}

/* A change that is not saved yet stays, since it is still to be announced. */
static void shorten_feed(struct table_store *store)
{
	json_t *changes = store->latest.changes;
	size_t count = json_array_size(changes), kept = 0, edits = 0;
	uint64_t unsaved = store->latest.sequence - store->saved.sequence;

	while (kept < count &&
	       (kept < unsaved || (kept < MAX_FEED_CHANGES && edits < MAX_FEED_EDITS)))
		edits += count_edits(json_array_get(changes, count - ++kept));
	while (count-- > kept)
		json_array_remove(changes, 0);
}

static json_t *snapshot(void *context)
{
	struct table_store *store = context;

	shorten_feed(store);
	replace(&store->saving, copy_of(&store->latest));
	return json_pack("{sI sO sO}", "sequence", (json_int_t)store->saving.sequence, "tables",
			 store->saving.tables, "changes", store->saving.changes);
}

static bool is_valid_table(const struct table_store *store, const char *name, json_t *rows)
{
	const struct table_type *const *type = store->setup.types;
	const char *key;
	json_t *row;

	while (*type && strcmp((*type)->name, name) != 0)
		type++;
	if (!*type || !json_is_object(rows))
		return false;
	json_object_foreach(rows, key, row) {
		if (!(*type)->is_valid(key, row))
			return false;
	}
	return true;
}

static bool restore(void *context, json_t *document)
{
	struct table_store *store = context;
	json_t *tables, *changes, *rows;
	json_int_t sequence;
	const char *name;

	if (json_unpack(document, "{sI so so}", "sequence", &sequence, "tables", &tables, "changes",
			&changes) ||
	    sequence < 0 || !json_is_object(tables) || !json_is_array(changes))
		return false;
	json_object_foreach(tables, name, rows) {
		if (!is_valid_table(store, name, rows))
			return false;
	}
	replace(&store->saved,
		(struct contents){ (uint64_t)sequence, json_incref(tables), json_incref(changes) });
	return true;
}

/* failure is NULL if all up to the saved sequence number went well. */
static void end_tickets(struct table_store *store, const char *failure)
{
	for (struct change_ticket *ticket = LIST_FIRST(&store->tickets), *next; ticket;
	     ticket = next) {
		next = LIST_NEXT(ticket, link);
		if (!failure && ticket->sequence > store->saved.sequence)
			continue;
		LIST_REMOVE(ticket, link);
		ticket->result = failure ? error_set(&ticket->error, -EIO,
						     "nothing was changed: %s", failure) :
					   0;
	}
}

static void announce_saved(struct table_store *store)
{
	size_t count = json_array_size(store->saving.changes);
	uint64_t new_count = store->saving.sequence - store->saved.sequence;
	json_t *news = json_array();

	replace(&store->saved, store->saving);
	store->saving = (struct contents){ 0 };
	for (size_t i = count - new_count; i < count; i++)
		json_array_append(news, json_array_get(store->saved.changes, i));
	if (new_count)
		store->setup.changed(store->setup.context, news);
	json_decref(news);
}

static void on_saved(void *context)
{
	struct table_store *store = context;
	const char *failure = state_file_failure(store->file);

	if (!failure) {
		announce_saved(store);
	} else if (store->latest.sequence != store->saved.sequence) {
		replace(&store->latest, copy_of(&store->saved));
		/* If only the copy failed, the file holds changes that are being refused. */
		state_file_touch(store->file, 0);
	}
	end_tickets(store, failure);
}

int table_store_open(const struct table_store_setup *setup, struct table_store **opened,
		     struct error *error)
{
	static const struct state_format format = { "store.json", 1,	    snapshot,
						    restore,	  on_saved, "store.json.copy" };
	struct table_store *store = *opened = xcalloc(1, sizeof(*store));

	store->setup = *setup;
	store->saved = (struct contents){ 0, json_object(), json_array() };
	store->file = state_file_create(setup->loop, setup->store, &format, store);

	int result = state_file_load(store->file, error);

	store->latest = copy_of(&store->saved);
	return result;
}

void table_store_close(struct table_store *store)
{
	if (!store)
		return;
	state_file_destroy(store->file);
	end_tickets(store, "the daemon is stopping");
	replace(&store->saved, (struct contents){ 0 });
	replace(&store->saving, (struct contents){ 0 });
	replace(&store->latest, (struct contents){ 0 });
	free(store);
}

struct state_file *table_store_file(const struct table_store *store)
{
	return store->file;
}

json_t *table_store_saved(const struct table_store *store)
{
	return store->saved.tables;
}

json_t *table_store_latest(const struct table_store *store)
{
	return store->latest.tables;
}

json_t *table_store_changes(const struct table_store *store)
{
	return store->saved.changes;
}

void table_store_commit(struct table_store *store, json_t *edits, const char *by,
			const char *summary, struct change_ticket *ticket)
{
	ticket->sequence = ++store->latest.sequence;
	ticket->result = -EINPROGRESS;
	LIST_INSERT_HEAD(&store->tickets, ticket, link);
	apply_edits(store->latest.tables, edits);
	json_array_append_new(
		store->latest.changes,
		json_pack("{sI so so so sO}", "sequence", (json_int_t)ticket->sequence, "time",
			  describe_time(loop_wall_clock_us(store->setup.loop)), "by", json_text(by),
			  "summary", json_text(summary), "edits", edits));
	state_file_touch(store->file, 0);
}

void change_ticket_drop(struct change_ticket *ticket)
{
	if (ticket->result == -EINPROGRESS)
		LIST_REMOVE(ticket, link);
	ticket->result = -ECANCELED;
}
