/*
 * Which partition file is in force. Each manager reads its own, and a standby also gets a copy of
 * the master's. When that copy changes and then differs from the standby's own file, the standby
 * "inherits" it: it uses the copy even after a takeover, since its own file is probably out of
 * date. That lasts until the two are alike, or this manager is master and reloads an own file that
 * has changed, or that the operator asks for.
 */
#ifndef SM_POLICY_PARTITION_FILE_H
#define SM_POLICY_PARTITION_FILE_H

#include "base/state_file.h"
#include "conf/config.h"

struct partition_file {
	struct state_file *file;
	char *text; /* of the file that the last master had in force; NULL if none had one */
	bool is_inherited;
	const struct config *own; /* as it was read here */
	/* The master has another file now. */
	void (*adopted)(void *context);
	void *context;
};

/* shared starts zeroed but for its callback, and is to be closed even if this fails. */
int partition_file_open(struct partition_file *shared, struct loop *loop, struct store *store,
			struct error *error);
void partition_file_close(struct partition_file *shared);

/*
 * A new reference to own, or to own with the inherited partitions. With prefers_own those are used
 * only if own has no partition file.
 */
const struct config *partition_file_choose(const struct partition_file *shared,
					   const struct config *own, bool prefers_own);
/*
 * Takes own as this manager's configuration, and stores what partition_file_choose() would decide.
 */
void partition_file_use(struct partition_file *shared, const struct config *own, bool prefers_own);
/* Goes back to the file that the last master had in force, if there is one. */
void partition_file_inherit(struct partition_file *shared);
/* For a master: shares the file in force with the standbys. Returns whether it has changed. */
bool partition_file_publish(struct partition_file *shared);

/* Whether the file here is not the one that is in force. */
bool partition_file_differs(const struct partition_file *shared);
/* What to tell the operator about that; empty if there is nothing. */
struct error partition_file_warning(const struct partition_file *shared, bool is_master,
				    bool has_masters_state);

#endif
