/*
 * The performance manager. It sweeps the counters of every Active port: periodically, if perfmgr
 * is on and this manager is master, and otherwise when asked. Only in the first case does it
 * clear a counter, and then only a narrow one that is half full.
 */
#ifndef SM_PERF_PERF_H
#define SM_PERF_PERF_H

#include "sm/model/events.h"
#include "sm/model/view.h"
#include "sm/perf/tally.h"

struct perf;

struct perf *perf_create(struct loop *loop, struct transactions *gmps, struct events *events);
/* NULL is allowed. */
void perf_destroy(struct perf *perf);

/* What the next sweep works from. view may be NULL. */
void perf_update(struct perf *perf, const struct config *config, const struct view *view,
		 bool is_master);
/* Asks for a sweep that starts no earlier than now. Returns what sweeps will be at its end. */
uint64_t perf_sweep(struct perf *perf);

/* For a port of any topology; NULL if it has not been read. Lasts until the loop runs again. */
const struct tally *perf_tally(const struct perf *perf, const struct topology *topology,
			       uint32_t port);

struct perf_status {
	bool periodic;
	uint64_t sweeps, clears;
	uint64_t last_sweep_wall_us, last_sweep_duration_us;
	uint32_t ports_read, nodes_unread; /* in the last sweep */
};

const struct perf_status *perf_status(const struct perf *perf);

#endif
