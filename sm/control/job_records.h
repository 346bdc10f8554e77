/* Describes a job: its share of the line rate under the last plan, its events and congestion. */
#ifndef SM_CONTROL_JOB_RECORDS_H
#define SM_CONTROL_JOB_RECORDS_H

#include "sm/control/control.h"

/* Brings the records' events and congestion up to date. Call it before the running jobs change. */
void job_records_catch_up(const struct control *control);
/* Appends an object for each running job, without findings. */
void job_records_list(const struct control *control, json_t *list);
/* A new object for one of them, with the findings on its routes. */
json_t *job_records_describe(const struct control *control, const struct job *job);
/* Ends a running job, and keeps that object as its record. */
void job_records_end(const struct control *control, const struct job *job);

#endif
