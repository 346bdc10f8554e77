/* Finds the moves that take jobs' flows off overloaded links. */
#ifndef ROUTING_JOBS_PLACEMENT_H
#define ROUTING_JOBS_PLACEMENT_H

#include "routing/jobs/entry_mover.h"
#include "routing/jobs/job.h"

/*
 * The jobs from first_new on get their routes. A flow of an earlier one moves only off a link that
 * these, or the moves made for them, overload; or, if some jobs have ended, off a link that
 * rings share. cancelled is optional.
 */
void placement_run(struct entry_mover *mover, const struct job_list *jobs, size_t first_new,
		   bool some_ended, const atomic_bool *cancelled);

#endif
