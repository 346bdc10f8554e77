/* The topology's history in the store. It is large, so it is read and written off the loop. */
#ifndef SM_HEALTH_HISTORY_FILE_H
#define SM_HEALTH_HISTORY_FILE_H

#include "analysis/history.h"
#include "base/loop.h"
#include "base/store.h"

struct history_file;

struct history_file *history_file_create(struct loop *loop, struct store *store);
/* Saves, and may block. */
void history_file_destroy(struct history_file *file);

/* Once, on a worker, before the first update. Gives a reference, if need be to an empty history. */
const struct history *history_file_load(struct history_file *file);
/* node_count, the fabric's, sets how long a save may wait. */
void history_file_update(struct history_file *file, const struct history *history, bool has_changed,
			 uint32_t node_count);
/* NULL before the first update. */
const struct history *history_file_current(const struct history_file *file);
/* Why it is not being saved, or NULL. */
const char *history_file_failure(const struct history_file *file);

#endif
