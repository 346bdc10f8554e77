#include "sm/replication/set_aside.h"

#include "base/alloc.h"
#include "protocol/describe.h"

#define FILE_NAME "set_aside.json"

enum { ENTRIES_KEPT = 8 };

static json_t *snapshot(void *context)
{
	const struct set_aside *aside = context;

	return json_pack("{sb sb so}", "dismissed", aside->is_dismissed, "has_unnumbered_change",
			 aside->has_unnumbered_change, "entries", json_copy(aside->entries));
}

static bool restore(void *context, json_t *document)
{
	struct set_aside *aside = context;

	aside->is_dismissed = json_get_flag(document, "dismissed");
	aside->has_unnumbered_change = json_get_flag(document, "has_unnumbered_change");
	return !json_array_extend(aside->entries, json_object_get(document, "entries"));
}

int set_aside_open(struct set_aside *aside, struct loop *loop, struct store *store,
		   struct error *error)
{
	static const struct state_format format = {
		.name = FILE_NAME, .version = 1, .snapshot = snapshot, .restore = restore
	};

	aside->entries = json_array();
	aside->file = state_file_create(loop, store, &format, aside);
	return state_file_load_or_set_aside(aside->file, error);
}

void set_aside_close(struct set_aside *aside)
{
	state_file_destroy(aside->file);
	json_decref(aside->entries);
}

void set_aside_mark_unnumbered(struct set_aside *aside, bool has_change)
{
	if (aside->has_unnumbered_change != has_change)
		state_file_touch(aside->file, 0);
	aside->has_unnumbered_change = has_change;
}

json_t *set_aside_capture(const struct table_store *tables, const struct store *store)
{
	json_t *files = json_object(), *filled = json_object(), *rows;
	const char *name;

	STORE_FOR_EACH_SHARED_FILE(file, store)
		if (state_file_is_wanted(file) &&
		    (state_file_was_found(file) || state_file_change_count(file)))
			json_put(files, state_file_name(file), state_file_snapshot(file));
	json_object_foreach(table_store_saved(tables), name, rows) {
		if (json_object_size(rows))
			json_put(filled, name, json_copy(rows));
	}
	return json_pack("{so so}", "tables", filled, "files", files);
}

json_t *set_aside_own_changes(const struct table_store *tables, const struct lineage *other)
{
	json_t *own = json_array(), *change;
	size_t index;

	json_array_foreach(table_store_changes(tables), index, change) {
		uint64_t term = json_get_guid(change, "term");

		if (!term ||
		    term != lineage_term_at(other, (uint64_t)json_get_integer(change, "sequence")))
			json_array_append(own, change);
	}
	return own;
}

void set_aside_keep(struct set_aside *aside, json_t *captured, json_t *changes,
		    uint64_t wall_clock_us)
{
	size_t count = json_array_size(changes);
	json_t *entry = json_object();
	struct error what = { "state that the master does not have is" }, notice;

	if (count)
		error_set(&what, 0,
			  "%zu %s that the master does not have, the last being \"%.100s\", %s",
			  count, count == 1 ? "change" : "changes",
			  json_get_text(json_array_get(changes, count - 1), "summary"),
			  count == 1 ? "is" : "are");
	error_set(&notice, 0, "%s no longer in force, and kept in " FILE_NAME, what.text);
	json_put(entry, "time", describe_time(wall_clock_us));
	json_put_text(entry, "notice", notice.text);
	json_object_set(entry, "changes", changes);
	json_object_update(entry, captured);
	json_array_append_new(aside->entries, entry);
	if (json_array_size(aside->entries) > ENTRIES_KEPT)
		json_array_remove(aside->entries, 0);
	aside->is_dismissed = false;
	state_file_touch(aside->file, 0);
}

const char *set_aside_notice(const struct set_aside *aside)
{
	size_t count = json_array_size(aside->entries);

	return count && !aside->is_dismissed ?
		       json_get_text(json_array_get(aside->entries, count - 1), "notice") :
		       NULL;
}

void set_aside_dismiss(struct set_aside *aside)
{
	if (!set_aside_notice(aside))
		return;
	aside->is_dismissed = true;
	state_file_touch(aside->file, 0);
}
