#include "sm/store/table_store.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/store/change_log.h"

enum {
	/* store.json holds the feed too, so it is kept short. */
	MAX_FEED_CHANGES = 1000,
	MAX_FEED_EDITS = 10000,
	/* The log may grow to about the size of store.json before that is rewritten. */
	LEAST_LOG_LIMIT_BYTES = 1 << 20,
	BYTES_PER_ROW = 100,
};

struct table_store {
	struct table_store_setup setup;
	struct lineage lineage;
	json_t *saved, *latest, *feed;
	size_t feed_edits;
	uint64_t latest_sequence, confirmed_sequence;
	uint64_t own_term; /* 0 until this process makes a change, and after an import */
	LIST_HEAD(, change_ticket) tickets;

	/* The log is never written while the file is unsaved, nor the file while the log is. */
	struct state_file *file;
	uint64_t generation; /* of the file; 0 if it has version 1, or does not exist */
	enum { LOG_NEEDS_NEW_FILE, LOG_TO_BE_STARTED, LOG_OPEN } log_state;
	size_t log_bytes;
	json_t *unlogged; /* changes, oldest first; imported ones are in force already */
	struct loop_timer *timer;
	struct loop_job *job;
	struct log_write write; /* the worker's while job is set */
};

json_t *table_rows(const json_t *tables, const struct table_type *type)
{
	return json_object_get(tables, type->name);
}

json_t *table_provide(json_t *tables, const char *name)
{
	if (!json_object_get(tables, name))
		json_put(tables, name, json_object());
	return json_object_get(tables, name);
}

void table_edit(json_t *edits, const struct table_type *type, const char *key, json_t *row)
{
	assert(!row || type->is_valid(key, row));
	json_put(table_provide(edits, type->name), key, row ? row : json_null());
}

/* types may be NULL. */
static const struct table_type *find_type(const struct table_type *const *types, const char *name)
{
	while (types && *types && strcmp((*types)->name, name) != 0)
		types++;
	return types ? *types : NULL;
}

/* The indexes of indexed_types, which may be NULL, are kept up to date. */
static void apply_edits(json_t *tables, json_t *edits,
			const struct table_type *const *indexed_types)
{
	const char *name, *key;
	json_t *rows, *row;

	json_object_foreach(edits, name, rows) {
		const struct table_type *type = find_type(indexed_types, name);
		json_t *table = table_provide(tables, name);

		json_object_foreach(rows, key, row) {
			if (type && type->index)
				type->index(tables, key, json_object_get(table, key),
					    json_is_null(row) ? NULL : row);
			if (json_is_null(row))
				json_object_del(table, key);
			else
				json_object_set_nocheck(table, key, row);
		}
	}
}

/* New tables, which share their rows. edits may be NULL. */
static json_t *tables_edited(json_t *tables, json_t *edits)
{
	json_t *copy = json_object();

	apply_edits(copy, tables, NULL);
	apply_edits(copy, edits, NULL);
	return copy;
}

static json_t *edits_of(const json_t *change)
{
	return json_object_get(change, "edits");
}

static uint64_t sequence_of(const json_t *change)
{
	return (uint64_t)json_get_integer(change, "sequence");
}

json_t *edits_of_changes(const json_t *changes)
{
	json_t *edits = json_object(), *change, *rows;
	const char *name;
	size_t index;

	json_array_foreach(changes, index, change)
		json_object_foreach(edits_of(change), name, rows)
			json_object_update(table_provide(edits, name), rows);
	return edits;
}

/* Adds to edits each row of from that is not in to: itself, or with is_removal a deletion. */
static void add_differences(json_t *edits, json_t *from, const json_t *to, bool is_removal)
{
	const char *name, *key;
	json_t *rows, *row;

	json_object_foreach(from, name, rows) {
		json_object_foreach(rows, key, row) {
			if (!json_equal(row, json_object_get(json_object_get(to, name), key)))
				json_object_set(table_provide(edits, name), key,
						is_removal ? json_null() : row);
		}
	}
}

static size_t count_rows(json_t *tables)
{
	const char *name;
	json_t *rows;
	size_t count = 0;

	json_object_foreach(tables, name, rows)
		count += json_object_size(rows);
	return count;
}

/* A table that only a later release knows is kept as it is, so that managers can be mixed. */
static bool are_valid(const struct table_store *store, json_t *tables, bool may_delete)
{
	const char *name, *key;
	json_t *rows, *row;

	json_object_foreach(tables, name, rows) {
		const struct table_type *type = find_type(store->setup.types, name);

		if (!json_is_object(rows) || *name == '.')
			return false;
		json_object_foreach(rows, key, row) {
			if (json_is_null(row) ? !may_delete : type && !type->is_valid(key, row))
				return false;
		}
	}
	return json_is_object(tables);
}

static bool is_valid_change(const struct table_store *store, const json_t *change,
			    uint64_t sequence)
{
	return sequence_of(change) == sequence && json_get_guid(change, "term") &&
	       are_valid(store, edits_of(change), true);
}

static void add_to_feed(struct table_store *store, json_t *change)
{
	json_array_append(store->feed, change);
	store->feed_edits += count_rows(edits_of(change));
	for (;;) {
		size_t oldest_edits = count_rows(edits_of(json_array_get(store->feed, 0)));

		if (json_array_size(store->feed) <= MAX_FEED_CHANGES &&
		    store->feed_edits - oldest_edits < MAX_FEED_EDITS)
			return;
		store->feed_edits -= oldest_edits;
		json_array_remove(store->feed, 0);
	}
}

static void let_count(struct table_store *store, json_t *change)
{
	apply_edits(store->saved, edits_of(change), NULL);
	lineage_advance(&store->lineage, json_get_guid(change, "term"));
	add_to_feed(store, change);
}

static void reset_latest(struct table_store *store)
{
	json_decref(store->latest);
	store->latest = json_object();
	apply_edits(store->latest, store->saved, store->setup.types);
	store->latest_sequence = store->lineage.sequence;
}

static void end_ticket(struct change_ticket *ticket, int result)
{
	LIST_REMOVE(ticket, link);
	ticket->result = result;
	if (ticket->wake)
		loop_timer_start(ticket->wake, 0);
}

#define FOR_EACH_TICKET(ticket, store)                                                \
	for (struct change_ticket * (ticket) = LIST_FIRST(&(store)->tickets), *next_; \
	     (ticket) && (next_ = LIST_NEXT(ticket, link), true); (ticket) = next_)

static void end_confirmed_tickets(struct table_store *store)
{
	FOR_EACH_TICKET(ticket, store)
		if (ticket->sequence <= MIN(store->lineage.sequence, store->confirmed_sequence))
			end_ticket(ticket, 0);
}

/* Keeps in unlogged only the changes that are in force, or only those that are not. */
static void filter_unlogged(struct table_store *store, bool keeps_counted)
{
	for (size_t i = json_array_size(store->unlogged); i--;)
		if ((sequence_of(json_array_get(store->unlogged, i)) <= store->lineage.sequence) !=
		    keeps_counted)
			json_array_remove(store->unlogged, i);
}

static void undo_unsaved(struct table_store *store, const char *why)
{
	if (store->latest_sequence == store->lineage.sequence)
		return;
	filter_unlogged(store, true);
	reset_latest(store);
	FOR_EACH_TICKET(ticket, store)
		if (ticket->sequence > store->lineage.sequence)
			end_ticket(ticket,
				   error_set(&ticket->error, -EIO, "nothing was changed: %s", why));
}

static json_t *describe_contents(const struct table_store *store)
{
	json_t *contents = lineage_to_json(&store->lineage);

	json_put(contents, "tables", tables_edited(store->saved, NULL));
	json_put(contents, "changes", json_copy(store->feed));
	return contents;
}

static json_t *snapshot(void *context)
{
	struct table_store *store = context;
	json_t *document = describe_contents(store);

	/*
	 * Taken from the clock, so that an old log never matches a store.json that was made anew.
	 */
	store->generation = MAX(store->generation + 1, loop_wall_clock_us(store->setup.loop));
	store->log_state = LOG_TO_BE_STARTED;
	store->log_bytes = 0;
	filter_unlogged(store, false);
	json_put_count(document, "generation", store->generation);
	return document;
}

static bool are_valid_contents(const struct table_store *store, const json_t *contents)
{
	struct lineage lineage;

	return lineage_from_json(contents, &lineage) &&
	       are_valid(store, json_object_get(contents, "tables"), false) &&
	       json_is_array(json_object_get(contents, "changes"));
}

static void take_contents(struct table_store *store, const json_t *contents)
{
	json_t *change;
	size_t index;

	lineage_from_json(contents, &store->lineage);
	json_decref(store->saved);
	store->saved = tables_edited(json_object_get(contents, "tables"), NULL);
	json_array_clear(store->feed);
	store->feed_edits = 0;
	json_array_foreach(json_object_get(contents, "changes"), index, change)
		add_to_feed(store, change);
}

static bool restore(void *context, json_t *document)
{
	struct table_store *store = context;
	bool has_terms = json_get_integer(document, "version") > 1;
	json_int_t generation = json_get_integer(document, "generation");

	if (!has_terms)
		json_put(document, "terms",
			 json_get_integer(document, "sequence") ?
				 json_pack("[{si so}]", "first", 1, "id", json_guid(TERM_UNKNOWN)) :
				 json_array());
	if (!are_valid_contents(store, document) || (has_terms && generation <= 0))
		return false;
	take_contents(store, document);
	store->generation = (uint64_t)generation;
	return true;
}

static void note_written(const struct table_store *store)
{
	if (store->setup.written)
		store->setup.written(store->setup.context);
}

static void on_file_saved(void *context)
{
	struct table_store *store = context;

	if (state_file_failure(store->file))
		undo_unsaved(store, state_file_failure(store->file));
	else
		loop_timer_start(store->timer, 0);
	note_written(store);
}

static void take_logged(struct table_store *store, const json_t *changes)
{
	json_t *news = json_array(), *rest = json_array(), *change;
	size_t index;

	json_array_foreach(store->unlogged, index, change) {
		if (index >= json_array_size(changes)) {
			json_array_append(rest, change);
		} else if (sequence_of(change) > store->lineage.sequence) {
			let_count(store, change);
			json_array_append(news, change);
		}
	}
	json_decref(store->unlogged);
	store->unlogged = rest;
	if (json_array_size(news))
		store->setup.changed(store->setup.context, news);
	json_decref(news);
	end_confirmed_tickets(store);
}

static void on_logged(void *context)
{
	struct table_store *store = CONTAINER_OF(context, struct table_store, write);
	json_t *changes = store->write.changes;

	store->job = NULL;
	store->write.changes = NULL;
	store->log_state = LOG_OPEN;
	store->log_bytes += store->write.bytes;
	if (store->write.result)
		undo_unsaved(store, store->write.error.text);
	else
		take_logged(store, changes);
	json_decref(changes);
	/* A failed write may leave a torn log, so store.json is rewritten, with retries. */
	if (store->write.result ||
	    store->log_bytes > MAX(LEAST_LOG_LIMIT_BYTES, count_rows(store->saved) * BYTES_PER_ROW))
		state_file_touch(store->file, 0);
	loop_timer_start(store->timer, 0);
	note_written(store);
}

static void write_unlogged(void *context)
{
	struct table_store *store = context;

	if (store->job || !json_array_size(store->unlogged))
		return;
	/* A change must not wait for the next retry of a save that has failed. */
	if (store->log_state == LOG_NEEDS_NEW_FILE ||
	    (state_file_failure(store->file) && store->latest_sequence > store->lineage.sequence))
		state_file_touch(store->file, 0);
	if (!state_file_is_saved(store->file))
		return;
	store->write = (struct log_write){
		.store = store->setup.store,
		.changes = json_copy(store->unlogged),
		.new_generation = store->log_state == LOG_OPEN ? 0 : store->generation,
	};
	store->job = loop_job_submit(store->setup.loop, LOOP_STORE, change_log_write, on_logged,
				     &store->write);
}

static void abandon_write(struct table_store *store)
{
	loop_job_abandon(store->job);
	json_decref(store->write.changes);
	store->job = NULL;
	store->write.changes = NULL;
}

static bool replay_change(void *context, json_t *change)
{
	struct table_store *store = context;
	bool is_valid = is_valid_change(store, change, store->lineage.sequence + 1);

	if (is_valid)
		let_count(store, change);
	return is_valid;
}

/*
 * Drains and the like that were stored before there were terms count as one change. Otherwise a
 * manager without any would have the same sequence number, 0, and could overwrite them.
 */
static void migrate(struct table_store *store)
{
	bool has_wanted_file = false;

	STORE_FOR_EACH_SHARED_FILE(file, store->setup.store)
		has_wanted_file |= state_file_is_wanted(file) && state_file_was_found(file);
	if (has_wanted_file && !store->lineage.sequence)
		lineage_advance(&store->lineage, TERM_UNKNOWN);
	state_file_touch(store->file, 0);
}

int table_store_open(const struct table_store_setup *setup, struct table_store **opened,
		     struct error *error)
{
	static const struct state_format format = {
		.name = "store.json",
		.version = 2,
		.snapshot = snapshot,
		.restore = restore,
		.saved = on_file_saved,
		.copy_name = "store.json.copy",
	};
	struct table_store *store = *opened = xmalloc(sizeof(*store));

	*store = (struct table_store){
		.setup = *setup,
		.saved = json_object(),
		.feed = json_array(),
		.confirmed_sequence = UINT64_MAX,
		.file = state_file_create(setup->loop, setup->store, &format, store),
		.unlogged = json_array(),
		.timer = loop_timer_create(setup->loop, write_unlogged, store),
	};

	int result = state_file_load(store->file, error);

	if (!result && store->generation)
		result = change_log_replay(setup->store, store->generation, store->lineage.sequence,
					   replay_change, store, error);
	else if (!result)
		migrate(store);
	reset_latest(store);
	return result;
}

void table_store_close(struct table_store *store)
{
	if (!store)
		return;
	abandon_write(store);
	state_file_destroy(store->file);
	FOR_EACH_TICKET(ticket, store)
		end_ticket(ticket,
			   error_set(&ticket->error, -EAGAIN,
				     "the daemon is stopping, and may not have made the change"));
	loop_timer_destroy(store->timer);
	json_decref(store->saved);
	json_decref(store->latest);
	json_decref(store->feed);
	json_decref(store->unlogged);
	free(store);
}

struct state_file *table_store_file(const struct table_store *store)
{
	return store->file;
}

json_t *table_store_saved(const struct table_store *store)
{
	return store->saved;
}

json_t *table_store_latest(const struct table_store *store)
{
	return store->latest;
}

json_t *table_store_changes(const struct table_store *store)
{
	return store->feed;
}

void table_store_await(struct table_store *store, struct change_ticket *ticket)
{
	ticket->sequence = store->latest_sequence;
	ticket->result = 0;
	if (ticket->sequence <= MIN(store->lineage.sequence, store->confirmed_sequence))
		return;
	ticket->result = -EINPROGRESS;
	LIST_INSERT_HEAD(&store->tickets, ticket, link);
}

void table_store_commit(struct table_store *store, json_t *edits, const char *by,
			const char *summary, struct change_ticket *ticket)
{
	if (!store->own_term)
		store->own_term = lineage_new_term();
	apply_edits(store->latest, edits, store->setup.types);
	json_array_append_new(store->unlogged,
			      json_pack("{sI so so so so so}", "sequence",
					(json_int_t)++store->latest_sequence, "term",
					json_guid(store->own_term), "time",
					describe_time(loop_wall_clock_us(store->setup.loop)), "by",
					json_text(by), "summary", json_text(summary), "edits",
					edits ? json_incref(edits) : json_object()));
	if (ticket)
		table_store_await(store, ticket);
	loop_timer_start_within(store->timer, 0);
}

void change_ticket_drop(struct change_ticket *ticket)
{
	if (ticket->result == -EINPROGRESS)
		LIST_REMOVE(ticket, link);
	ticket->result = -ECANCELED;
}

const struct lineage *table_store_lineage(const struct table_store *store)
{
	return &store->lineage;
}

uint64_t table_store_latest_sequence(const struct table_store *store)
{
	return store->latest_sequence;
}

bool table_store_is_on_disk(const struct table_store *store)
{
	return state_file_is_saved(store->file) && !json_array_size(store->unlogged);
}

void table_store_confirm(struct table_store *store, uint64_t sequence)
{
	store->confirmed_sequence = sequence;
	end_confirmed_tickets(store);
}

void table_store_give_up_confirming(struct table_store *store)
{
	FOR_EACH_TICKET(ticket, store)
		end_ticket(ticket,
			   error_set(&ticket->error, -EAGAIN,
				     "this manager ceased to be master before the others had the "
				     "change; repeat it at the new master"));
	store->confirmed_sequence = UINT64_MAX;
}

json_t *table_store_export(const struct table_store *store, const struct lineage *other)
{
	uint64_t missing = store->lineage.sequence - other->sequence;
	size_t count = json_array_size(store->feed);

	/* Changes without a term are not all in the feed, and may differ under the same number. */
	if (!lineage_contains(&store->lineage, other) || missing > count ||
	    lineage_last_term(other) == TERM_UNKNOWN ||
	    lineage_term_at(&store->lineage, other->sequence + 1) == TERM_UNKNOWN)
		return json_pack("{so}", "contents", describe_contents(store));

	json_t *changes = json_array();

	for (size_t i = count - missing; i < count; i++)
		json_array_append(changes, json_array_get(store->feed, i));
	return json_pack("{so}", "changes", changes);
}

bool table_store_can_import(const struct table_store *store, json_t *update)
{
	const json_t *contents = json_object_get(update, "contents");
	json_t *changes = json_object_get(update, "changes"), *change;
	size_t index;

	if (contents)
		return are_valid_contents(store, contents);
	json_array_foreach(changes, index, change)
		if (!is_valid_change(store, change, store->lineage.sequence + 1 + index))
			return false;
	return json_is_array(changes);
}

/* Gives an array with one change, which has the same effect. */
static json_t *import_contents(struct table_store *store, const json_t *contents)
{
	json_t *edits = json_object(), *tables = json_object_get(contents, "tables");

	add_differences(edits, store->saved, tables, true);
	add_differences(edits, tables, store->saved, false);
	abandon_write(store);
	json_array_clear(store->unlogged);
	take_contents(store, contents);
	state_file_touch(store->file, 0);
	return json_pack("[{sI ss ss so}]", "sequence", (json_int_t)store->lineage.sequence, "by",
			 "another manager", "summary", "copy the whole store", "edits", edits);
}

void table_store_import(struct table_store *store, json_t *update)
{
	const json_t *contents = json_object_get(update, "contents");
	json_t *changes = json_incref(json_object_get(update, "changes")), *change;
	size_t index;

	/*
	 * The unsaved changes may be in the log by now, so store.json is rewritten to void that
	 * log.
	 */
	if (store->latest_sequence != store->lineage.sequence) {
		abandon_write(store);
		undo_unsaved(store, "another manager has later changes");
		state_file_touch(store->file, 0);
	}
	json_array_foreach(contents ? NULL : changes, index, change) {
		let_count(store, change);
		json_array_append(store->unlogged, change);
	}
	if (contents) {
		json_decref(changes);
		changes = import_contents(store, contents);
	}
	json_array_foreach(changes, index, change)
		apply_edits(store->latest, edits_of(change), store->setup.types);
	store->latest_sequence = store->lineage.sequence;
	store->own_term = 0;
	loop_timer_start_within(store->timer, 0);
	if (json_array_size(changes))
		store->setup.changed(store->setup.context, changes);
	json_decref(changes);
}
