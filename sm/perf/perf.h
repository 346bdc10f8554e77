/*
 * The performance manager. It sweeps the counters of every Active port: periodically, if perfmgr
 * is on and this manager is master, and otherwise when asked. Only in the first case, and with
 * perfmgr_clear, does it clear a counter: a narrow one that is half full.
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

/* An error counter that shows faults and is not 0. */
struct port_errors {
	struct event_place place;
	enum port_counter counter;
	uint32_t recent;
	uint64_t total;
	bool is_alarming, is_saturated;
	bool keeps_failing; /* the port */
};

/* As of the last sweep, allocated. */
struct port_errors *perf_errors(const struct perf *perf, size_t *count);
/* See tally_forgive(). */
void perf_forgive(struct perf *perf, struct event_place place);

struct perf_status {
	bool periodic;
	uint64_t sweeps, clears;
	uint64_t changes; /* to what perf_errors() gives */
	uint64_t last_sweep_wall_us, last_sweep_duration_us;
	uint32_t ports_read, nodes_unread; /* in the last sweep */
};

const struct perf_status *perf_status(const struct perf *perf);

#endif
