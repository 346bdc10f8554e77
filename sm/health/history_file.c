#include "sm/health/history_file.h"

#include "base/alloc.h"
#include "base/state_file.h"

/* The whole file is rewritten, so a larger fabric waits longer for more to save at once. */
#define SAVE_DELAY_US SECONDS(1)
#define SAVE_DELAY_PER_NODE_US MILLISECONDS(5)

struct history_file {
	struct state_file *file;
	const struct history *history; /* NULL until the first update */
	/* The worker's, until then. */
	struct history *loaded;
	struct error load_failure;
};

static const void *freeze(void *context)
{
	return history_ref(((struct history_file *)context)->history);
}

static char *describe(const void *frozen, int version)
{
	return history_to_text(frozen, version);
}

static void release(const void *frozen)
{
	history_unref(frozen);
}

static bool restore(void *context, json_t *document)
{
	struct history_file *file = context;

	file->loaded = history_from_json(document);
	return file->loaded;
}

struct history_file *history_file_create(struct loop *loop, struct store *store)
{
	static const struct large_state large = { freeze, describe, release };
	static const struct state_format format = { .name = "history.json",
						    .version = 1,
						    .restore = restore };
	struct history_file *file = xcalloc(1, sizeof(*file));

	file->file = state_file_create(loop, store, &format, file);
	state_file_make_large(file->file, &large);
	return file;
}

void history_file_destroy(struct history_file *file)
{
	state_file_flush(file->file);
	state_file_destroy(file->file);
	history_unref(file->history);
	history_unref(file->loaded);
	free(file);
}

const struct history *history_file_load(struct history_file *file)
{
	struct error error;

	if (state_file_load_or_set_aside(file->file, &error))
		error_set(&file->load_failure, 0,
			  "%s; the topology's history is kept only in memory", error.text);

	const struct history *history = file->loaded ? file->loaded : history_create();

	file->loaded = NULL;
	return history;
}

const struct history *history_file_current(const struct history_file *file)
{
	return file->history;
}

void history_file_update(struct history_file *file, const struct history *history, bool has_changed,
			 uint32_t node_count)
{
	history_ref(history);
	history_unref(file->history);
	file->history = history;
	/* What a later release wrote must not be overwritten. */
	if (has_changed && !*file->load_failure.text)
		state_file_touch(file->file, SAVE_DELAY_US + node_count * SAVE_DELAY_PER_NODE_US);
}

const char *history_file_failure(const struct history_file *file)
{
	return file->history && *file->load_failure.text ? file->load_failure.text :
							   state_file_failure(file->file);
}
