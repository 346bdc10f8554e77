/* The latest events, numbered and dated, in a state file so that they survive a restart. */
#ifndef SM_CONTROL_JOURNAL_H
#define SM_CONTROL_JOURNAL_H

#include "base/json.h"
#include "base/store.h"
#include "fabric/topology.h"
#include "sm/model/events.h"

struct journal;

/* A damaged file is set aside. One from a later release is an error. */
int journal_open(struct loop *loop, struct store *store, size_t capacity, struct journal **journal,
		 struct error *error);
/* Saves, and may block. NULL is allowed. */
void journal_close(struct journal *journal);
void journal_set_capacity(struct journal *journal, size_t capacity);

/* topology, which may be NULL, names the event's places. */
void journal_record(struct journal *journal, const struct topology *topology,
		    const struct event *event);

/*
 * Oldest first: describe_event()'s objects with id and time, and with "storm" if a summary counts
 * them. They are shared with the thread that saves them, so they must not be changed.
 */
const json_t *journal_entries(const struct journal *journal);
/* 0 before the first event. */
uint64_t journal_last_id(const struct journal *journal);
/* An object with the number of events of each kind since the daemon started. */
const json_t *journal_counts(const struct journal *journal);
/* The same for those that were warnings or errors. */
const json_t *journal_warning_counts(const struct journal *journal);
/* Why the last save failed, or NULL. */
const char *journal_failure(const struct journal *journal);

#endif
