/* What the daemon tells of a job: its shares as the last plan found them, and what befell it. */
#ifndef SM_CONTROL_JOB_RECORDS_H
#define SM_CONTROL_JOB_RECORDS_H

#include "sm/control/control.h"

/* Files the events and congestion so far. It is called before the running jobs change. */
void job_records_catch_up(const struct control *control);
/* Appends an object for each running job, without findings. */
void job_records_list(const struct control *control, json_t *list);
/* A new object for one of them, with the findings on its routes. */
json_t *job_records_describe(const struct control *control, const struct job *job);
/* Ends a running job, and keeps that object as its record. */
void job_records_end(const struct control *control, const struct job *job);

#endif
