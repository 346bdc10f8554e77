#include "base/state_file.h"

#include <errno.h>
#include <string.h>
#include <utlist.h>

#include "base/alloc.h"
#include "base/log.h"

#define RETRY_US SECONDS(5)

struct state_file {
	struct loop *loop;
	struct store *store;
	const struct state_format *format;
	const struct large_state *large;
	void *context;
	struct loop_timer *timer;
	struct state_file *next; /* in the store's list */
	uint64_t change_count;
	bool changed, overdue, failing, was_found;
	struct error failure;
	enum state_damage damage;

	/* The worker owns these while job is set. */
	struct loop_job *job;
	json_t *document;
	const void *frozen;
	int result;
	struct error error;
};

json_t *state_file_snapshot(const struct state_file *file)
{
	json_t *document = json_pack("{si}", "version", file->format->version);

	json_object_update_new(document, file->format->snapshot(file->context));
	return document;
}

static void take_snapshot(struct state_file *file)
{
	if (file->large)
		file->frozen = file->large->freeze(file->context);
	else
		file->document = state_file_snapshot(file);
	file->changed = file->overdue = false;
}

static void release_snapshot(struct state_file *file)
{
	if (file->frozen)
		file->large->release(file->frozen);
	json_decref(file->document);
	file->frozen = NULL;
	file->document = NULL;
}

static void write_snapshot(void *context)
{
	struct state_file *file = context;
	char *text = file->frozen ? file->large->describe(file->frozen, file->format->version) :
				    json_dumps(file->document, JSON_INDENT(1));

	release_snapshot(file);
	file->result = file->store->save(file->store, file->format->name, text, &file->error);
	if (!file->result && file->format->copy_name)
		file->result =
			file->store->save(file->store, file->format->copy_name, text, &file->error);
	free(text);
}

static void save_within(struct state_file *file, uint64_t delay_us)
{
	file->changed = true;
	loop_timer_start_within(file->timer, delay_us);
}

static void on_written(void *context)
{
	struct state_file *file = context;

	file->job = NULL;
	if (file->result && !file->failing)
		log_error("%s; the state is kept in memory until it can be saved",
			  file->error.text);
	else if (!file->result && file->failing)
		log_notice("%s is saved again", file->format->name);
	file->failing = file->result != 0;
	file->failure = file->error;
	if (file->overdue || file->failing)
		save_within(file, file->overdue ? 0 : RETRY_US);
	if (file->format->saved)
		file->format->saved(file->context);
}

static void on_due(void *context)
{
	struct state_file *file = context;

	if (file->job) {
		file->overdue = true;
		return;
	}
	take_snapshot(file);
	file->job = loop_job_submit(file->loop, file->frozen ? LOOP_BACKGROUND : LOOP_STORE,
				    write_snapshot, on_written, file);
}

static void abandon_save(struct state_file *file)
{
	loop_timer_stop(file->timer);
	loop_job_abandon(file->job);
	release_snapshot(file);
	file->job = NULL;
}

struct state_file *state_file_create(struct loop *loop, struct store *store,
				     const struct state_format *format, void *context)
{
	struct state_file *file = xmalloc(sizeof(*file));

	*file = (struct state_file){ .loop = loop, .store = store, .format = format };
	file->context = context;
	LL_APPEND(store->files, file);
	file->timer = loop_timer_create(loop, on_due, file);
	return file;
}

void state_file_make_large(struct state_file *file, const struct large_state *large)
{
	file->large = large;
}

void state_file_destroy(struct state_file *file)
{
	if (!file)
		return;
	abandon_save(file);
	loop_timer_destroy(file->timer);
	LL_DELETE(file->store->files, file);
	free(file);
}

static bool restore_document(struct state_file *file, json_t *document)
{
	bool is_sound = file->format->restore(file->context, document);

	if (!is_sound && file->format->forget)
		file->format->forget(file->context);
	return is_sound;
}

static bool adopt_document(struct state_file *file, json_t *document)
{
	if (!file->format->forget)
		return file->format->adopt(file->context, document);
	file->format->forget(file->context);
	return restore_document(file, document);
}

static int restore_text(struct state_file *file, const char *name, const char *text,
			bool (*take)(struct state_file *file, json_t *document),
			struct error *error)
{
	const struct state_format *format = file->format;
	/* Jansson's message quotes the text, which may hold keys. */
	json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
	json_int_t version = json_integer_value(json_object_get(document, "version"));
	int result = 0;

	if (version > format->version)
		result = error_set(error, -EPROTO,
				   "the state file %s has version %lld, from a later release; "
				   "this one reads up to version %d",
				   name, version, format->version);
	else if (version < 1 || !take(file, document))
		result = error_set(error, -EBADMSG, "the state file %s is damaged", format->name);
	json_decref(document);
	return result;
}

/* Rewrites the copy if it is missing or outdated, as after an upgrade, an edit or a crash. */
static void renew_copy(struct state_file *file, const char *text, const char *copy)
{
	if ((!copy || strcmp(copy, text) != 0) &&
	    file->store->save(file->store, file->format->copy_name, text, NULL))
		state_file_touch(file, 0);
}

static int recover_from_copy(struct state_file *file, const char *damaged, const char *copy,
			     struct error *error)
{
	int result = restore_text(file, file->format->copy_name, copy, restore_document, error);

	if (result)
		return result;
	/*
	 * The damaged file is copied, not renamed. If the next save failed, a restart would
	 * otherwise find no file, and would then ignore the good copy too.
	 */
	char *kept_name = xasprintf("%s.damaged", file->format->name);

	file->store->save(file->store, kept_name, damaged, NULL);
	free(kept_name);
	file->damage = STATE_RECOVERED;
	state_file_touch(file, 0);
	return 0;
}

int state_file_load(struct state_file *file, struct error *error)
{
	const struct state_format *format = file->format;
	char *text, *copy = NULL;
	int result = file->store->load(file->store, format->name, &text, error);

	if (result)
		return result == -ENOENT ? 0 : result;
	if (format->copy_name && file->store->load(file->store, format->copy_name, &copy, NULL))
		copy = NULL;
	file->was_found = true;
	result = restore_text(file, format->name, text, restore_document, error);
	if (!result && format->copy_name)
		renew_copy(file, text, copy);
	else if (result == -EBADMSG && copy)
		result = recover_from_copy(file, text, copy, error);
	free(copy);
	free(text);
	return result;
}

int state_file_load_or_set_aside(struct state_file *file, struct error *error)
{
	int result = state_file_load(file, error);

	if (result != -EBADMSG)
		return result;
	log_error("%s; it is kept as %s.damaged, and a new one is started", error->text,
		  file->format->name);
	file->store->set_aside(file->store, file->format->name);
	file->damage = STATE_LOST;
	return 0;
}

void state_file_touch(struct state_file *file, uint64_t delay_us)
{
	file->change_count++;
	save_within(file, delay_us);
}

void state_file_flush(struct state_file *file)
{
	if (state_file_is_saved(file))
		return;
	abandon_save(file);
	take_snapshot(file);
	write_snapshot(file);
	file->changed = file->result != 0;
	if (file->result)
		log_error("%s", file->error.text);
}

bool state_file_is_saved(const struct state_file *file)
{
	return !file->changed && !file->job;
}

const char *state_file_failure(const struct state_file *file)
{
	return file->failing ? file->failure.text : NULL;
}

enum state_damage state_file_damage(const struct state_file *file)
{
	return file->damage;
}

const char *state_file_name(const struct state_file *file)
{
	return file->format->name;
}

bool state_file_was_found(const struct state_file *file)
{
	return file->was_found;
}

struct state_file *state_file_next_shared(const struct store *store, const struct state_file *file)
{
	struct state_file *next = file ? file->next : store->files;

	while (next && !next->format->adopt && !next->format->forget)
		next = next->next;
	return next;
}

bool state_file_is_wanted(const struct state_file *file)
{
	return file->format->is_wanted;
}

uint64_t state_file_change_count(const struct state_file *file)
{
	return file->change_count;
}

int state_file_adopt(struct state_file *file, const char *text, struct error *error)
{
	int result = restore_text(file, file->format->name, text, adopt_document, error);

	if (!result)
		state_file_touch(file, 0);
	return result;
}
