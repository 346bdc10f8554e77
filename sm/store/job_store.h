/*
 * The jobs that are running, and records of those that ended last, each in a state file. A record
 * is a JSON object. Replies and saves share it, so it is replaced and never changed.
 */
#ifndef SM_STORE_JOB_STORE_H
#define SM_STORE_JOB_STORE_H

#include "base/state_file.h"
#include "routing/jobs/job.h"

enum { ENDED_JOBS_KEPT = 2048, JOB_EVENTS_KEPT = 16, JOB_CONGESTED_LINKS_KEPT = 5 };

struct job_store;

int job_store_open(struct loop *loop, struct store *store, struct job_store **jobs,
		   struct error *error);
/* Saves, and may block. NULL is allowed. */
void job_store_close(struct job_store *jobs);
/* Has changed called after each change of the list of running jobs. */
void job_store_watch(struct job_store *jobs,
		     void (*changed)(void *context, const struct job_list *running), void *context);
/* The state file of the running jobs. */
const struct state_file *job_store_file(const struct job_store *jobs);

const struct job_list *job_store_running(const struct job_store *jobs);
/* For a job that job_list_admit() has passed. nodes says how its servers were named. */
void job_store_add(struct job_store *jobs, const struct job *job, const char *nodes,
		   uint64_t wall_clock_us);
/* Gives the running job of that name other servers. It keeps its record, and becomes the newest. */
void job_store_replace(struct job_store *jobs, const struct job *job);
/* A running job's record, as a new object: nodes, started, events, event_count, congested. */
json_t *job_store_record(const struct job_store *jobs, const struct job *job);
/* The first events are kept, since the later ones tend to follow from them. All are counted. */
void job_store_note_event(struct job_store *jobs, const struct job *job, json_t *event);
/* False if the congestion of this sweep of the counters has been noted already. */
bool job_store_begin_sweep(struct job_store *jobs, uint64_t sweep);
/* Whether a link that waited so many ticks a second is among the worst that the job has met. */
bool job_store_wants_congestion(const struct job_store *jobs, const struct job *job, double rate);
/* Takes over link, which has at and wait_per_second. Of each port, the worst reading is kept. */
void job_store_note_congestion(struct job_store *jobs, const struct job *job, json_t *link);
/* Takes over record, which has the job's name, and is all that is left of it. */
void job_store_end(struct job_store *jobs, const struct job *job, json_t *record);
/* Oldest first. */
const json_t *job_store_ended(const struct job_store *jobs);

#endif
