/*
 * The table entries that were moved for jobs, each with its general port: the one that it had
 * without jobs. A set is immutable and counted, and NULL is the empty one. A new set shares with
 * the last all blocks of LIDs in which nothing has changed.
 */
#ifndef ROUTING_JOBS_MOVED_ENTRIES_H
#define ROUTING_JOBS_MOVED_ENTRIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct entry_mover;
struct moved_entries;
struct patch;

const struct moved_entries *moved_entries_ref(const struct moved_entries *moved);
void moved_entries_unref(const struct moved_entries *moved);

/* In what follows, job_lids has a word for each block of LIDs, with a bit for those of jobs. */

/* Whether it has entries for LIDs that are no job's any longer. */
bool moved_entries_outlast_jobs(const struct moved_entries *moved, const uint64_t *job_lids);
/*
 * Gives the entries of ended jobs their general ports back. Returns for how many that was unsafe.
 */
size_t moved_entries_put_back(const struct moved_entries *moved, const uint64_t *job_lids,
			      struct entry_mover *mover);
/*
 * A new set for the jobs' LIDs, after more moves. undo is a patch on the new tables that holds the
 * entries as they were before those moves.
 */
const struct moved_entries *moved_entries_record(const struct moved_entries *earlier,
						 const uint64_t *job_lids,
						 const struct patch *undo);

#endif
