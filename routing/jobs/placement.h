/* Finds the moves that take jobs' flows off overloaded links. */
#ifndef ROUTING_JOBS_PLACEMENT_H
#define ROUTING_JOBS_PLACEMENT_H

#include "routing/jobs/entry_mover.h"
#include "routing/jobs/job.h"

struct placement_order {
	const struct job_list *jobs;
	/*
	 * The jobs from here on get their routes. A flow of an earlier one moves only off a link
	 * that these, or the moves made for them, overload.
	 */
	size_t first_new;
	bool some_ended; /* so that rings which had to share links may have room now */
	/* Optional. Either ends the search early, with the moves that it has found so far. */
	const atomic_bool *cancelled, *hurried;
};

void placement_run(struct entry_mover *mover, const struct placement_order *order);

#endif
