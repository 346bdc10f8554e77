#include "sm/control/storms.h"

#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "protocol/event_kinds.h"

#define QUIET_US SECONDS(10)
/* A storm that does not end is summarised this often. */
#define LONGEST_US SECONDS(600)

/* Events of one kind that follow each other closely. Warnings are counted apart from the rest. */
struct burst {
	const char *kind;
	bool is_of_warnings;
	size_t count, excess; /* excess: those beyond the threshold since the last summary */
	uint64_t first_us, last_us;
};

struct storms {
	struct loop *loop;
	struct loop_timer *timer;
	void (*summarise)(void *context, const struct storm *storm);
	void *context;
	struct burst *bursts;
	size_t count, capacity;
};

static void summarise(struct storms *storms, struct burst *burst)
{
	struct storm storm = { burst->kind, burst->is_of_warnings, burst->excess,
			       burst->last_us - burst->first_us };

	burst->excess = 0;
	if (storm.count)
		storms->summarise(storms->context, &storm);
}

static void on_timer(void *context)
{
	struct storms *storms = context;
	uint64_t now_us = loop_now_us(storms->loop);

	for (struct burst *burst = storms->bursts; burst < storms->bursts + storms->count;
	     burst++) {
		uint64_t due_us = MIN(burst->last_us + QUIET_US, burst->first_us + LONGEST_US);

		if (now_us >= due_us)
			summarise(storms, burst);
		else if (burst->excess)
			loop_timer_start_within(storms->timer, due_us - now_us);
	}
}

struct storms *storms_create(struct loop *loop,
			     void (*on_storm)(void *context, const struct storm *storm),
			     void *context)
{
	struct storms *storms = xmalloc(sizeof(*storms));

	*storms = (struct storms){ loop, loop_timer_create(loop, on_timer, storms), on_storm,
				   .context = context };
	return storms;
}

void storms_destroy(struct storms *storms)
{
	for (size_t i = 0; i < storms->count; i++)
		summarise(storms, &storms->bursts[i]);
	loop_timer_destroy(storms->timer);
	free(storms->bursts);
	free(storms);
}

static struct burst *burst_of(struct storms *storms, const struct event *event)
{
	bool is_warning = event->priority <= LOG_WARNING;

	for (size_t i = 0; i < storms->count; i++)
		if (storms->bursts[i].is_of_warnings == is_warning &&
		    !strcmp(storms->bursts[i].kind, event->kind))
			return &storms->bursts[i];

	struct burst *burst = ARRAY_PUSH(storms->bursts, storms->count, storms->capacity);
	const struct event_kind *known = event_kind_find(event->kind);

	/* event->kind may be freed, so keep the table's copy of the name. */
	*burst = (struct burst){ .kind = known ? known->name : event->kind,
				 .is_of_warnings = is_warning };
	return burst;
}

bool storms_absorb(struct storms *storms, const struct event *event, size_t threshold)
{
	struct burst *burst = burst_of(storms, event);
	uint64_t now_us = loop_now_us(storms->loop);

	if (now_us >= burst->last_us + QUIET_US) {
		summarise(storms, burst);
		burst->count = 0;
	}
	burst->last_us = now_us;
	if (++burst->count <= threshold)
		return false;
	if (!burst->excess++) {
		burst->first_us = now_us;
		loop_timer_start_within(storms->timer, QUIET_US);
	}
	return true;
}
