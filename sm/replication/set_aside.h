/*
 * The state that a manager had when another's replaced it, if it had changes that the other lacked.
 * It is kept in set_aside.json for the operator to read, and never used again.
 */
#ifndef SM_REPLICATION_SET_ASIDE_H
#define SM_REPLICATION_SET_ASIDE_H

#include "sm/store/table_store.h"

struct set_aside {
	struct state_file *file;
	json_t *entries; /* oldest first; replaced and never changed, since saves share them */
	bool is_dismissed;
	/* This manager has a change without a sequence number that no other has yet. */
	bool has_unnumbered_change;
};

/* aside starts zeroed, and is to be closed even if this fails. */
int set_aside_open(struct set_aside *aside, struct loop *loop, struct store *store,
		   struct error *error);
void set_aside_close(struct set_aside *aside);

/* Sets has_unnumbered_change, which is stored so that a restart does not hide the loss. */
void set_aside_mark_unnumbered(struct set_aside *aside, bool has_change);

/* A new object with the tables, and the other state that operators have changed. */
json_t *set_aside_capture(const struct table_store *tables, const struct store *store);
/* A new array of the changes in the feed that a store of the other lineage does not have. */
json_t *set_aside_own_changes(const struct table_store *tables, const struct lineage *other);
/* Adds the results of the two functions above to the file, as one entry. */
void set_aside_keep(struct set_aside *aside, json_t *captured, json_t *changes,
		    uint64_t wall_clock_us);

/* A sentence about what was last kept; NULL if there is nothing, or it was dismissed. */
const char *set_aside_notice(const struct set_aside *aside);
void set_aside_dismiss(struct set_aside *aside);

#endif
