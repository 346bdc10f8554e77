/*
 * Copying state files over one lane of a channel. Both ends remember each file's last text, so that
 * only the difference travels. Every state file that can be adopted takes part: see state_file.h.
 */
#ifndef SM_REPLICATION_SHARED_FILES_H
#define SM_REPLICATION_SHARED_FILES_H

#include "base/state_file.h"
#include "sm/replication/channel.h"

/* What has gone over the lane so far. It starts zeroed. */
struct shared_files {
	json_t *texts, *change_counts; /* by name */
};

void shared_files_clear(struct shared_files *files);

/* Whether a file of that lane is still to be sent. */
bool shared_files_have_changed(const struct shared_files *files, const struct store *store,
			       enum lane lane);
/* A new object with the snapshots of those files, which count as sent from now on. */
json_t *shared_files_collect(struct shared_files *files, const struct store *store, enum lane lane);
/* Turns each of these snapshots into a delta, and gives the texts' size. It may run on a worker. */
size_t shared_files_encode(struct shared_files *files, json_t *snapshots);

/* Has the files adopt their new texts. One that only a later release knows is left out. */
int shared_files_adopt(struct shared_files *files, const struct store *store, const json_t *deltas,
		       struct error *error);

#endif
