/*
 * Finds the moves that take jobs' traffic off overloaded links. Both functions start from those
 * links, and stop after an amount of work that follows the size of the jobs that have changed. The
 * routes of new jobs move first.
 */
#ifndef ROUTING_JOBS_PLACEMENT_H
#define ROUTING_JOBS_PLACEMENT_H

#include "routing/jobs/flow_search.h"

/* Single flows come first, since one shared link halves a ring. */
void place_single_flows(struct flow_search *search);
/* This leaves the entries that single flows use as they are. */
void place_all_to_alls(struct flow_search *search);

#endif
