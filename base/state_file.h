/*
 * One versioned JSON document in a store. Changes are saved off the loop, one save at a time,
 * and a failed save is logged once and tried again until it works.
 */
#ifndef BASE_STATE_FILE_H
#define BASE_STATE_FILE_H

#include <jansson.h>

#include "base/loop.h"
#include "base/store.h"

struct state_file;

/* For state whose snapshot would hold up the loop, and whose saving would hold up other saves. */
struct large_state {
	const void *(*freeze)(void *context); /* on the loop: something that will not change */
	char *(*describe)(const void *frozen, int version); /* on a worker: the file's text */
	void (*release)(const void *frozen);
};

struct state_format {
	const char *name;
	int version;
	/* The current state as a new object, to which "version" is added. */
	json_t *(*snapshot)(void *context);
	/* Reads a stored object. On false it must have kept none of it, unless forget is set. */
	bool (*restore)(void *context, json_t *document);
	/* Optional: a save has ended, well or badly. */
	void (*saved)(void *context);
	/* Optional: a second file that every save writes too, to stand in for a damaged first. */
	const char *copy_name;
	/*
	 * Optional: like restore, but the object comes from another manager while this one runs,
	 * and replaces the present state. A file that has this is copied to every standby.
	 */
	bool (*adopt)(void *context, json_t *document);
	/*
	 * It holds what operators asked for, so standbys must have a change before it is
	 * acknowledged.
	 */
	bool is_wanted;
	/*
	 * Optional, in place of adopt: empties the state. It is called after restore has failed,
	 * and before restore gets another manager's object.
	 */
	void (*forget)(void *context);
};

struct state_file *state_file_create(struct loop *loop, struct store *store,
				     const struct state_format *format, void *context);
/* From now on, saves use large instead of the format's snapshot function. */
void state_file_make_large(struct state_file *file, const struct large_state *large);
/* Drops unsaved changes, as a crash would. See state_file_flush(). */
void state_file_destroy(struct state_file *file);

/*
 * A missing file is no error, and its copy is not used. -EBADMSG: damaged, with no sound copy.
 * -EPROTO: written by a later release.
 */
int state_file_load(struct state_file *file, struct error *error);
/* The same, but a damaged file is logged and set aside, and the state starts empty. */
int state_file_load_or_set_aside(struct state_file *file, struct error *error);

/* Notes a change, to be saved within delay_us. */
void state_file_touch(struct state_file *file, uint64_t delay_us);
/* Saves pending changes now, blocking: for an orderly exit. */
void state_file_flush(struct state_file *file);

bool state_file_is_saved(const struct state_file *file);
/* Why the last save failed, or NULL. */
const char *state_file_failure(const struct state_file *file);

enum state_damage { STATE_INTACT, STATE_RECOVERED, STATE_LOST };

/* Whether the load found the file damaged, and if so whether its copy replaced it. */
enum state_damage state_file_damage(const struct state_file *file);
const char *state_file_name(const struct state_file *file);
/* Whether the load found a file. */
bool state_file_was_found(const struct state_file *file);

/*
 * Iterates over the files that are copied to standbys. Pass NULL for the first; NULL ends the list.
 */
struct state_file *state_file_next_shared(const struct store *store, const struct state_file *file);

#define STORE_FOR_EACH_SHARED_FILE(file, store)                                        \
	for (struct state_file * (file) = state_file_next_shared(store, NULL); (file); \
	     (file) = state_file_next_shared(store, file))

bool state_file_is_wanted(const struct state_file *file);
/* How often it has been touched. */
uint64_t state_file_change_count(const struct state_file *file);
/* What a save would write, as a new object that another thread may read. */
json_t *state_file_snapshot(const struct state_file *file);
/* Takes another manager's snapshot as text, and saves it. Fails as state_file_load() does. */
int state_file_adopt(struct state_file *file, const char *text, struct error *error);

#endif
