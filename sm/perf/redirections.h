/*
 * Performance agents that answer on another queue pair or LID than their port's. Such an agent
 * replies to a request with where to ask instead. That is learnt anew in each sweep, so that it is
 * never out of date.
 */
#ifndef SM_PERF_REDIRECTIONS_H
#define SM_PERF_REDIRECTIONS_H

#include "sm/model/view.h"

/* A hash table by the agent's end port, which starts as NULL. */
struct redirection;

void redirections_clear(struct redirection **table);

/* Where to send a request for the agent of an end port. */
struct mad_address redirections_address(struct redirection *table, const struct view *view,
					uint32_t end_port);

/*
 * Takes a reply with the status Redirect to a request that went to asked. True if the request is
 * worth sending again: the new address is usable, and is another one.
 */
bool redirections_follow(struct redirection **table, const struct view *view, uint32_t end_port,
			 const struct mad_address *asked, const uint8_t *mad);

#endif
