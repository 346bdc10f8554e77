/*
 * Finds the cheapest way for a job's traffic on a fabric that is not a tree, where often only a
 * longer way has room. Whether a link may be taken depends on the link before it, since the turn
 * between them must close no credit loop.
 */
#ifndef ROUTING_JOBS_DETOUR_SEARCH_H
#define ROUTING_JOBS_DETOUR_SEARCH_H

#include "routing/jobs/flow_search.h"

struct detour_search *detour_search_create(const struct wiring *wiring);
/* NULL is allowed. */
void detour_search_destroy(struct detour_search *detours);

/* False if no way from the switch is cheaper than its route. Otherwise it is in search->ways. */
bool detour_search_run(struct flow_search *search, uint32_t at);

#endif
