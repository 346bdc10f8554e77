#include "sm/store/change_log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#define LOG_NAME "store.log"
#define COPY_NAME "store.log.copy"

enum { LOG_VERSION = 1 };

static char *lines_of(const struct log_write *write, size_t *size)
{
	char *text;
	FILE *lines = open_memstream(&text, size);

	if (!lines)
		abort();
	if (write->new_generation)
		fprintf(lines, "{\"version\":%d,\"generation\":%" PRIu64 "}\n", LOG_VERSION,
			write->new_generation);
	for (size_t i = 0; i < json_array_size(write->changes); i++) {
		json_dumpf(json_array_get(write->changes, i), lines, JSON_COMPACT);
		fputc('\n', lines);
	}
	fclose(lines);
	return text;
}

static int write_to(struct log_write *write, const char *name, const char *text, bool is_synced)
{
	struct store *store = write->store;

	return write->new_generation ? store->save(store, name, text, &write->error) :
				       store->append(store, name, text, is_synced, &write->error);
}

void change_log_write(void *context)
{
	struct log_write *write = context;
	char *text = lines_of(write, &write->bytes);

	write->result = write_to(write, LOG_NAME, text, true);
	/* The copy guards against damage, not crashes, so it is not synced and may fail. */
	if (!write->result)
		write_to(write, COPY_NAME, text, false);
	free(text);
}

struct replay {
	uint64_t generation;
	json_t *changes;	/* the sound lines of both files, by their numbers as text */
	uint64_t last_sequence; /* the highest among them */
};

struct number_text {
	char text[sizeof("18446744073709551615")];
};

static struct number_text number_text(uint64_t number)
{
	struct number_text key;

	snprintf(key.text, sizeof(key.text), "%" PRIu64, number);
	return key;
}

static void gather_lines(struct replay *replay, const char *text)
{
	for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
		json_t *line = json_loadb(text, (size_t)(end - text), JSON_REJECT_DUPLICATES, NULL);
		uint64_t generation = (uint64_t)json_get_integer(line, "generation");
		json_int_t sequence = json_get_integer(line, "sequence");

		if (sequence > 0 &&
		    !json_object_get(replay->changes, number_text((uint64_t)sequence).text)) {
			json_object_set(replay->changes, number_text((uint64_t)sequence).text,
					line);
			replay->last_sequence = MAX(replay->last_sequence, (uint64_t)sequence);
		}
		json_decref(line);
		if (generation && generation != replay->generation)
			return;
	}
}

static int gather_file(struct replay *replay, struct store *store, const char *name,
		       struct error *error)
{
	char *text;
	int result = store->load(store, name, &text, error);

	if (result)
		return result == -ENOENT ? 0 : result;
	gather_lines(replay, text);
	free(text);
	return 0;
}

int change_log_replay(struct store *store, uint64_t generation, uint64_t sequence,
		      bool (*apply)(void *context, json_t *change), void *context,
		      struct error *error)
{
	struct replay replay = { generation, json_object(), sequence };
	int result = gather_file(&replay, store, LOG_NAME, error);

	gather_file(&replay, store, COPY_NAME, NULL);
	while (!result && sequence++ < replay.last_sequence) {
		json_t *change = json_object_get(replay.changes, number_text(sequence).text);

		if (!change || !apply(context, change))
			result = error_set(error, -EBADMSG,
					   "the state file " LOG_NAME
					   " is damaged at change %" PRIu64
					   ", and so is its copy; restore the state folder, or "
					   "remove both files to go on without the latest changes",
					   sequence);
	}
	json_decref(replay.changes);
	return result;
}
