/* One run of all checks, on copies and immutable data, so that it can be left to a worker. */
#ifndef SM_HEALTH_CHECK_H
#define SM_HEALTH_CHECK_H

#include "analysis/checks/all.h"
#include "sm/health/history_file.h"
#include "sm/perf/perf.h"
#include "sm/sa/ipoib_failures.h"
#include "sm/store/drains.h"

struct health_check {
	/* Given. */
	const struct view *view;
	struct drains drains;
	struct port_errors *errors;
	struct ipoib_failure *ipoib;
	size_t error_count, ipoib_count;
	/* A standby knows neither the drains nor all changes, so what it finds are only notes. */
	bool is_in_charge;
	bool may_avoid_links;
	uint64_t time_us;		/* since 1970 */
	const struct findings *earlier; /* borrowed, like the next two */
	struct history_file *history_file;
	struct findings_cache *cache;
	const struct history *history; /* NULL has it loaded; replaced by its successor */

	/* Found. */
	bool has_history_changed;
	const struct topology *known;
	struct findings findings;     /* sorted */
	struct findings begun, ended; /* the problems that differ from the earlier ones */
	struct event_place *faulty;
	size_t faulty_count;
};

void health_check_run(struct health_check *check);
/* On the loop. */
void health_check_clear(struct health_check *check);

/* Makes a warning at drained or disabled hardware a note. */
void health_excuse_if_planned(const struct drains *drains, struct finding *finding);

#endif
