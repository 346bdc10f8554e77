/*
 * Adds events to the records of the jobs whose routes cross their place. Following those routes
 * would delay a repair, so it is done a moment later, on the view from the time of the event.
 */
#ifndef SM_CONTROL_JOB_EVENTS_H
#define SM_CONTROL_JOB_EVENTS_H

#include "protocol/event.h"
#include "sm/model/view.h"
#include "sm/store/job_store.h"

struct job_events;

struct job_events *job_events_create(struct loop *loop, struct job_store *jobs);
/* NULL is allowed. */
void job_events_destroy(struct job_events *events);

/* view may be NULL. */
void job_events_note(struct job_events *events, const struct view *view, const struct event *event);
/* Records the waiting events now. Call it before a record is read or the running jobs change. */
void job_events_flush(struct job_events *events);

#endif
