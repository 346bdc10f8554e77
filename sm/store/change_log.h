/*
 * The file store.log, which holds the changes since store.json was last written, one JSON object on
 * each line. Its first line names the generation of store.json that it continues, so a log that a
 * crash left behind is not applied to a later one. A copy of it stands in for damaged lines.
 *
 * These functions block.
 */
#ifndef SM_STORE_CHANGE_LOG_H
#define SM_STORE_CHANGE_LOG_H

#include "base/json.h"
#include "base/store.h"

/* One write, with all the changes that have gathered since the last. */
struct log_write {
	struct store *store;
	json_t *changes;
	uint64_t new_generation; /* if not 0, the log starts anew */

	int result;
	struct error error;
	size_t bytes;
};

/* Takes a struct log_write. It returns once the changes are on disk. */
void change_log_write(void *write);

/*
 * Gives apply() the changes that follow the one numbered sequence, in order. A last line that a
 * crash cut short is no error. -EBADMSG if a change is damaged in both files, or is turned down.
 */
int change_log_replay(struct store *store, uint64_t generation, uint64_t sequence,
		      bool (*apply)(void *context, json_t *change), void *context,
		      struct error *error);

#endif
