/*
 * Runs the checks of "ibsmctl doctor" whenever the view, the drains, the counters or the refused
 * joins have changed. They run on a worker of their own, so they never hold up a repair. Each
 * problem is an event when it begins and when it ends. This also records the topology's history.
 */
#ifndef SM_HEALTH_HEALTH_H
#define SM_HEALTH_HEALTH_H

#include "analysis/history.h"
#include "sm/manager.h"
#include "sm/perf/perf.h"
#include "sm/store/acknowledgements.h"

struct health;

struct health_setup {
	struct loop *loop;
	struct store *store;
	struct manager *manager;
	struct perf *perf;
	const struct acknowledgements *acknowledgements;
	/* The master's findings are new, and are those of this topology. */
	void (*checked)(void *context, const struct topology *topology);
	void *context;
};

struct health *health_create(const struct health_setup *setup);
/* Saves the history. NULL is allowed. */
void health_destroy(struct health *health);

/* Says whether the findings are up to date. If they are not, a check follows soon. */
bool health_update(struct health *health);

/* These last until the loop runs again. The second and third are NULL before the first check. */
const struct findings *health_findings(const struct health *health);
const struct topology *health_known_topology(const struct health *health);
const struct history *health_history(const struct health *health);
/* Why the history is not being saved, or NULL. */
const char *health_failure(const struct health *health);

#endif
