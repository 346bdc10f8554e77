#include "sm/replication/shared_files.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "sm/replication/stream.h"
#include "sm/replication/text_delta.h"

void shared_files_clear(struct shared_files *files)
{
	json_decref(files->texts);
	json_decref(files->change_counts);
	*files = (struct shared_files){ 0 };
}

static bool is_to_be_sent(const struct shared_files *files, const struct state_file *file,
			  enum lane lane)
{
	const json_t *sent = json_object_get(files->change_counts, state_file_name(file));

	return state_file_is_wanted(file) == (lane == LANE_WANTED) &&
	       (!sent || (uint64_t)json_integer_value(sent) != state_file_change_count(file));
}

bool shared_files_have_changed(const struct shared_files *files, const struct store *store,
			       enum lane lane)
{
	STORE_FOR_EACH_SHARED_FILE(file, store)
		if (is_to_be_sent(files, file, lane))
			return true;
	return false;
}

json_t *shared_files_collect(struct shared_files *files, const struct store *store, enum lane lane)
{
	json_t *snapshots = json_object();

	if (!files->change_counts)
		files->change_counts = json_object();
	STORE_FOR_EACH_SHARED_FILE(file, store) {
		if (!is_to_be_sent(files, file, lane))
			continue;
		json_put(snapshots, state_file_name(file), state_file_snapshot(file));
		json_put_count(files->change_counts, state_file_name(file),
			       state_file_change_count(file));
	}
	return snapshots;
}

/* Takes text over. */
static void remember(struct shared_files *files, const char *name, char *text)
{
	if (!files->texts)
		files->texts = json_object();
	json_put(files->texts, name, json_string_nocheck(text));
	free(text);
}

static char *text_of(const json_t *snapshot)
{
	return json_dumps(snapshot, JSON_COMPACT | JSON_ENSURE_ASCII);
}

size_t shared_files_encode(struct shared_files *files, json_t *snapshots)
{
	const char *name;
	json_t *snapshot;
	size_t bytes = 0;

	json_object_foreach(snapshots, name, snapshot) {
		char *text = text_of(snapshot);

		bytes += strlen(text);
		json_put(snapshots, name,
			 text_delta_create(json_get_text(files->texts, name), text));
		remember(files, name, text);
	}
	return bytes;
}

static bool already_holds(const struct state_file *file, const char *text)
{
	json_t *snapshot = state_file_snapshot(file);
	char *own = text_of(snapshot);
	bool is_same = !strcmp(own, text);

	free(own);
	json_decref(snapshot);
	return is_same;
}

int shared_files_adopt(struct shared_files *files, const struct store *store, const json_t *deltas,
		       struct error *error)
{
	STORE_FOR_EACH_SHARED_FILE(file, store) {
		const char *name = state_file_name(file);
		const json_t *delta = json_object_get(deltas, name);

		if (!delta)
			continue;

		char *text = text_delta_apply(json_get_text(files->texts, name), delta,
					      STREAM_MAX_LINE_BYTES);

		if (!text)
			return error_set(error, -EBADMSG, "its copy of %s is damaged", name);

		/* A new connection brings every file, and most need not be saved again. */
		bool is_news = json_object_get(files->texts, name) || !already_holds(file, text);
		int result = is_news ? state_file_adopt(file, text, error) : 0;

		remember(files, name, text);
		if (result)
			return result;
	}
	return 0;
}
