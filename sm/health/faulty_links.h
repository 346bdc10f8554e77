/*
 * Which cables between switches to avoid for their errors. Many bad cables at once are more likely
 * one bad switch or a wrong reading, and avoiding all would cost more than their errors do. So no
 * switch is left with less than three quarters of its cables, counting those that are drained.
 */
#ifndef SM_HEALTH_FAULTY_LINKS_H
#define SM_HEALTH_FAULTY_LINKS_H

#include "sm/perf/perf.h"
#include "sm/store/drains.h"

/* One end of each, allocated. Those that drains has as faulty already are preferred. */
struct event_place *faulty_links_choose(const struct topology *topology,
					const struct drains *drains,
					const struct port_errors *errors, size_t error_count,
					size_t *count);

#endif
