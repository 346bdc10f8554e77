#include "sm/control/journal.h"

#include <string.h>

#include "base/alloc.h"
#include "base/state_file.h"
#include "protocol/describe.h"

/* The whole file is rewritten, so a longer journal waits longer for more to save at once. */
#define SAVE_DELAY_US SECONDS(1)
#define SAVE_DELAY_PER_ENTRY_US MILLISECONDS(1)

struct journal {
	struct loop *loop;
	struct state_file *file;
	size_t capacity;
	json_t *entries, *counts;
	size_t chatter_count, chatter_from; /* no entry before that index is chatter */
};

/* What any host can cause, over and over. It must not push the cables' history out. */
static bool is_chatter(const json_t *entry)
{
	static const char *const kinds[] = { "join_refused", "bad_key", "bad_sa_key",
					     "port_congested" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(json_get_text(entry, "kind"), kinds[i]))
			return true;
	return false;
}

uint64_t journal_last_id(const struct journal *journal)
{
	const json_t *last =
		json_array_get(journal->entries, json_array_size(journal->entries) - 1);

	return (uint64_t)json_get_integer(last, "id");
}

static json_t *snapshot(void *context)
{
	struct journal *journal = context;

	return json_pack("{so}", "events", json_copy(journal->entries));
}

static bool restore(void *context, json_t *document)
{
	struct journal *journal = context;
	json_t *entries = json_object_get(document, "events"), *entry;
	json_int_t previous_id = 0;
	size_t index;

	json_array_foreach(entries, index, entry) {
		if (json_get_integer(entry, "id") <= previous_id || !*json_get_text(entry, "kind"))
			return false;
		previous_id = json_get_integer(entry, "id");
	}
	return json_array_extend(journal->entries, entries) == 0;
}

static const struct state_format journal_format = {
	.name = "events.json",
	.version = 1,
	.snapshot = snapshot,
	.restore = restore,
};

int journal_open(struct loop *loop, struct store *store, size_t capacity, struct journal **opened,
		 struct error *error)
{
	struct journal *journal = xmalloc(sizeof(*journal));

	*journal =
		(struct journal){ .loop = loop, .entries = json_array(), .counts = json_object() };
	journal->file = state_file_create(loop, store, &journal_format, journal);

	int result = state_file_load_or_set_aside(journal->file, error);
	if (result) {
		journal_close(journal);
		return result;
	}
	journal_set_capacity(journal, capacity);
	*opened = journal;
	return 0;
}

void journal_close(struct journal *journal)
{
	if (!journal)
		return;
	state_file_flush(journal->file);
	state_file_destroy(journal->file);
	json_decref(journal->entries);
	json_decref(journal->counts);
	free(journal);
}

void journal_set_capacity(struct journal *journal, size_t capacity)
{
	size_t count = json_array_size(journal->entries);
	json_t *kept = json_array();

	journal->capacity = capacity;
	journal->chatter_count = journal->chatter_from = 0;
	for (size_t i = count - MIN(count, capacity); i < count; i++) {
		json_array_append(kept, json_array_get(journal->entries, i));
		journal->chatter_count += is_chatter(json_array_get(journal->entries, i));
	}
	json_decref(journal->entries);
	journal->entries = kept;
}

/* The oldest goes; but while chatter has more than a quarter of the room, the oldest of that. */
static void make_room(struct journal *journal)
{
	size_t index = 0;

	if (journal->chatter_count > journal->capacity / 4) {
		while (!is_chatter(json_array_get(journal->entries, journal->chatter_from)))
			journal->chatter_from++;
		index = journal->chatter_from;
	}
	journal->chatter_count -= is_chatter(json_array_get(journal->entries, index));
	journal->chatter_from -= index < journal->chatter_from;
	json_array_remove(journal->entries, index);
}

void journal_record(struct journal *journal, const struct topology *topology,
		    const struct event *event)
{
	size_t count = json_array_size(journal->entries);
	json_t *entry = json_object();

	json_put_count(entry, "id", journal_last_id(journal) + 1);
	json_put(entry, "time", describe_time(loop_wall_clock_us(journal->loop)));
	json_object_update_new(entry, describe_event(topology, event));
	if (count == journal->capacity)
		make_room(journal);
	journal->chatter_count += is_chatter(entry);
	json_array_append_new(journal->entries, entry);
	json_put_count(journal->counts, event->kind,
		       (uint64_t)json_get_integer(journal->counts, event->kind) + 1);
	state_file_touch(journal->file, SAVE_DELAY_US + count * SAVE_DELAY_PER_ENTRY_US);
}

const json_t *journal_entries(const struct journal *journal)
{
	return journal->entries;
}

const json_t *journal_counts(const struct journal *journal)
{
	return journal->counts;
}

const char *journal_failure(const struct journal *journal)
{
	return state_file_failure(journal->file);
}
