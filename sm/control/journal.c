#include "sm/control/journal.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/state_file.h"
#include "protocol/describe.h"
#include "protocol/event_kinds.h"
#include "sm/control/storms.h"

/* The whole file is rewritten, so a longer journal waits longer for more to save at once. */
#define SAVE_DELAY_US SECONDS(1)
#define SAVE_DELAY_PER_ENTRY_US MILLISECONDS(1)

enum { STORM_THRESHOLD = 50 };

/* A full journal drops entries in this order. */
enum worth {
	WORTH_LITTLE, /* part of a storm, or what any host can cause over and over */
	WORTH_ROUTINE,
	WORTH_WARNING,
	WORTHS,
};

struct journal {
	struct loop *loop;
	struct state_file *file;
	struct storms *storms;
	size_t capacity;
	json_t *entries, *counts, *warning_counts;
	uint8_t *worths; /* of each entry */
	size_t worth_counts[WORTHS];
};

static enum worth worth_of(const json_t *entry)
{
	const struct event_kind *kind = event_kind_find(json_get_text(entry, "kind"));
	const char *priority = json_get_text(entry, "priority");

	if (json_get_flag(entry, "storm") || (kind && kind->any_host_can_cause))
		return WORTH_LITTLE;
	return !strcmp(priority, "warning") || !strcmp(priority, "error") ? WORTH_WARNING :
									    WORTH_ROUTINE;
}

static void summarise(void *context, const struct storm *storm);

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

static bool adopt(void *context, json_t *document);

static const struct state_format journal_format = {
	.name = "events.json",
	.version = 1,
	.snapshot = snapshot,
	.restore = restore,
	.adopt = adopt,
};

int journal_open(struct loop *loop, struct store *store, size_t capacity, struct journal **opened,
		 struct error *error)
{
	struct journal *journal = xmalloc(sizeof(*journal));

	*journal = (struct journal){ .loop = loop,
				     .entries = json_array(),
				     .counts = json_object(),
				     .warning_counts = json_object() };
	journal->storms = storms_create(loop, summarise, journal);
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
	storms_destroy(journal->storms);
	state_file_flush(journal->file);
	state_file_destroy(journal->file);
	json_decref(journal->entries);
	json_decref(journal->counts);
	json_decref(journal->warning_counts);
	free(journal->worths);
	free(journal);
}

/*
 * Which class loses its oldest entry. A class below warnings does while it fills more than a
 * quarter of the journal. Otherwise warnings do, unless spares_warnings is set and there is
 * anything else.
 */
static enum worth choose_to_drop(const struct journal *journal, bool spares_warnings)
{
	for (enum worth worth = 0; worth < WORTH_WARNING; worth++)
		if (journal->worth_counts[worth] > journal->capacity / 4)
			return worth;
	for (enum worth worth = 0; spares_warnings && worth < WORTH_WARNING; worth++)
		if (journal->worth_counts[worth])
			return worth;
	return WORTH_WARNING;
}

/* Takes entry over. */
static void append(struct journal *journal, json_t *entry)
{
	size_t count = json_array_size(journal->entries);
	enum worth worth = worth_of(entry);

	if (count == journal->capacity) {
		uint8_t *oldest =
			memchr(journal->worths,
			       (int)choose_to_drop(journal, worth == WORTH_LITTLE ||
								    json_object_get(entry, "of")),
			       count);
		size_t index = (size_t)(oldest - journal->worths);

		journal->worth_counts[*oldest]--;
		memmove(oldest, oldest + 1, --count - index);
		json_array_remove(journal->entries, index);
	}
	journal->worths[count] = (uint8_t)worth;
	journal->worth_counts[worth]++;
	json_array_append_new(journal->entries, entry);
}

void journal_set_capacity(struct journal *journal, size_t capacity)
{
	size_t count = json_array_size(journal->entries);
	json_t *entries = journal->entries;

	if (capacity == journal->capacity)
		return;
	journal->capacity = capacity;
	journal->entries = json_array();
	journal->worths = xreallocarray(journal->worths, capacity, 1);
	memset(journal->worth_counts, 0, sizeof(journal->worth_counts));
	for (size_t i = 0; i < count; i++)
		append(journal, json_incref(json_array_get(entries, i)));
	json_decref(entries);
}

static double newest_copied_time(const struct journal *journal)
{
	for (size_t i = json_array_size(journal->entries); i--;)
		if (json_get_flag(json_array_get(journal->entries, i), "from_master"))
			return json_get_number(json_array_get(journal->entries, i), "time");
	return 0;
}

/* Tells an event from all others, in whichever manager's journal it stands. Allocated. */
static char *identity_of(const json_t *entry)
{
	return xasprintf("%.3f %s", json_get_number(entry, "time"), json_get_text(entry, "text"));
}

static json_t *identities_since(const json_t *entries, double since)
{
	json_t *identities = json_object(), *entry;
	size_t index;

	json_array_foreach(entries, index, entry) {
		if (json_get_number(entry, "time") < since)
			continue;

		char *identity = identity_of(entry);

		json_put_flag(identities, identity, true);
		free(identity);
	}
	return identities;
}

/* A standby keeps its own events, and adds those of the master that it has not had yet. */
static bool adopt(void *context, json_t *document)
{
	struct journal *journal = context;
	double since = newest_copied_time(journal);
	json_t *known = identities_since(journal->entries, since), *entry;
	size_t index;

	json_array_foreach(json_object_get(document, "events"), index, entry) {
		if (json_get_number(entry, "time") < since || !*json_get_text(entry, "kind"))
			continue;

		char *identity = identity_of(entry);

		if (!json_object_get(known, identity)) {
			json_put_count(entry, "id", journal_last_id(journal) + 1);
			json_put_flag(entry, "from_master", true);
			append(journal, json_incref(entry));
		}
		free(identity);
	}
	json_decref(known);
	return true;
}

static void add_to_count(json_t *counts, const char *kind)
{
	json_put_count(counts, kind, (uint64_t)json_get_integer(counts, kind) + 1);
}

/* Takes over details, the entry's members after id and time. */
static void add_entry(struct journal *journal, const struct event *event, json_t *details)
{
	json_t *entry = json_object();

	json_put_count(entry, "id", journal_last_id(journal) + 1);
	json_put(entry, "time", describe_time(loop_wall_clock_us(journal->loop)));
	json_object_update_new(entry, details);
	append(journal, entry);
	add_to_count(journal->counts, event->kind);
	if (event->priority <= LOG_WARNING)
		add_to_count(journal->warning_counts, event->kind);
	state_file_touch(journal->file, SAVE_DELAY_US + json_array_size(journal->entries) *
								SAVE_DELAY_PER_ENTRY_US);
}

static void summarise(void *context, const struct storm *storm)
{
	struct error text;
	struct event event = { .kind = "event_storm",
			       .priority = storm->is_of_warnings ? LOG_WARNING : LOG_NOTICE,
			       .text = text.text };

	error_set(&text, 0, "%zu more %s event%s within %.0f s", storm->count, storm->kind,
		  storm->count == 1 ? "" : "s", ceil((double)(storm->duration_us + 1) / 1e6));

	json_t *details = describe_event(NULL, &event);

	json_put_text(details, "of", storm->kind);
	json_put_count(details, "count", storm->count);
	add_entry(context, &event, details);
}

void journal_record(struct journal *journal, const struct topology *topology,
		    const struct event *event)
{
	json_t *details = describe_event(topology, event);

	if (storms_absorb(journal->storms, event, MIN(STORM_THRESHOLD, journal->capacity / 20)))
		json_put_flag(details, "storm", true);
	add_entry(journal, event, details);
}

const json_t *journal_entries(const struct journal *journal)
{
	return journal->entries;
}

const json_t *journal_counts(const struct journal *journal)
{
	return journal->counts;
}

const json_t *journal_warning_counts(const struct journal *journal)
{
	return journal->warning_counts;
}

const char *journal_failure(const struct journal *journal)
{
	return state_file_failure(journal->file);
}
