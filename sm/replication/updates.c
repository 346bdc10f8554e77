/* Making and taking the messages that carry what operators have changed. */
#include <errno.h>

#include "sm/replication/replication_state.h"

json_t *update_create(const struct replication *replication, struct shared_files *files,
		      const struct lineage *receivers)
{
	const struct replication_setup *setup = &replication->setup;
	json_t *update = message_create("update");
	json_t *deltas = shared_files_collect(files, setup->store, LANE_WANTED);

	shared_files_encode(files, deltas);
	json_put(update, "files", deltas);
	if (receivers)
		json_put(update, "tables", table_store_export(setup->tables, receivers));
	json_put_flag(update, "held", setup->holds_policy(setup->context));
	return update;
}

static int take_state(struct replication *replication, struct shared_files *files, json_t *update,
		      struct error *error)
{
	json_t *tables = json_object_get(update, "tables");
	/* The files go first, so that no crash leaves a new sequence number with old files. */
	int result = shared_files_adopt(files, replication->setup.store,
					json_object_get(update, "files"), error);

	if (!result && tables)
		table_store_import(replication->setup.tables, tables);
	return result;
}

/* Whether all that was captured before is still the same. */
static bool has_lost_nothing(json_t *before, const json_t *after)
{
	const char *name;
	json_t *file;

	json_object_foreach(json_object_get(before, "files"), name, file) {
		if (!json_equal(file, json_object_get(json_object_get(after, "files"), name)))
			return false;
	}
	return !json_object_size(json_object_get(before, "tables")) ||
	       json_equal(json_object_get(before, "tables"), json_object_get(after, "tables"));
}

static int replace_state(struct replication *replication, struct shared_files *files,
			 json_t *update, const struct lineage *senders, struct error *error)
{
	const struct replication_setup *setup = &replication->setup;
	json_t *before = set_aside_capture(setup->tables, setup->store);
	json_t *changes = set_aside_own_changes(setup->tables, senders);
	int result = take_state(replication, files, update, error);
	json_t *after = set_aside_capture(setup->tables, setup->store);
	/* A deletion leaves no row to compare, but is a loss too if the update has undone it. */
	bool is_loss = !has_lost_nothing(before, after) ||
		       (json_array_size(changes) && !json_equal(before, after));

	if (is_loss) {
		set_aside_keep(&replication->aside, before, changes,
			       loop_wall_clock_us(setup->loop));
		events_emit(setup->events,
			    (struct event){ .kind = "changes_set_aside", .priority = LOG_WARNING },
			    "%s", set_aside_notice(&replication->aside));
	}
	json_decref(after);
	json_decref(changes);
	json_decref(before);
	return result ? result : is_loss;
}

int update_take(struct replication *replication, struct shared_files *files, json_t *update,
		struct error *error)
{
	const struct table_store *store = replication->setup.tables;
	const struct lineage *own = table_store_lineage(store);
	json_t *tables = json_object_get(update, "tables");
	bool had_unnumbered_change = replication->aside.has_unnumbered_change;
	struct lineage senders;

	if (tables && !table_store_can_import(store, tables))
		return error_set(error, -EBADMSG, "its changes do not fit the store here");
	set_aside_mark_unnumbered(&replication->aside, false);
	if (lineage_from_json(json_object_get(tables, "contents"), &senders) &&
	    (!lineage_contains(&senders, own) ||
	     (lineage_last_term(own) == TERM_UNKNOWN && json_get_flag(update, "is_first"))))
		return replace_state(replication, files, update, &senders, error);
	if (had_unnumbered_change)
		return replace_state(replication, files, update, own, error);
	return take_state(replication, files, update, error);
}
