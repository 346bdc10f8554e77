/*
 * Records with each job the links on its routes that waited longest for credits, so that congestion
 * can be looked up long after it has passed.
 */
#ifndef SM_CONTROL_JOB_CONGESTION_H
#define SM_CONTROL_JOB_CONGESTION_H

#include "sm/control/control.h"

/*
 * Looks at the last sweep of the counters, unless it has done so before. It is called now and then,
 * before a record is read, and before a job is added.
 */
void job_congestion_note(const struct control *control);

#endif
