/* Moves the flow that one switch sends to the target in hand onto the cheapest way that is safe. */
#ifndef ROUTING_JOBS_FLOW_SEARCH_H
#define ROUTING_JOBS_FLOW_SEARCH_H

#include "routing/jobs/entry_mover.h"
#include "routing/jobs/job_traffic.h"

/* Whose entries a new way may change, besides that of the switch where it starts. */
enum flow_freedom { CHANGE_NO_OTHER, CHANGE_WITHOUT_FLOW };

struct flow_search {
	struct job_traffic *traffic;
	struct entry_mover *mover;
	enum job_pattern pattern;
	enum flow_freedom freedom;
	float *surcharges; /* by slot: what a ring pays for a link that was contested before */
	bool *touched;	   /* by slot: marked when a flow is moved onto it */
	uint64_t work;	   /* links priced so far */

	float rate, scale; /* of the flow in hand, and the share of its first link that this is */
	struct way *ways;
	uint32_t *refusals, way_stamp, refusal_stamp;
	struct entry_move *moves;
};

struct flow_search flow_search_create(struct job_traffic *traffic, struct entry_mover *mover);
void flow_search_clear(struct flow_search *search);

/* Keeps the traffic's loads and flows right. Returns whether any entry changed. */
bool flow_search_improve(struct flow_search *search, uint32_t at);

#endif
