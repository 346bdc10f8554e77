/* Notices when events of one kind come in masses, and sums those up once they have calmed down. */
#ifndef SM_CONTROL_STORMS_H
#define SM_CONTROL_STORMS_H

#include "base/loop.h"
#include "protocol/event.h"

/* The events of a burst beyond the threshold. */
struct storm {
	const char *kind;
	bool is_of_warnings;
	size_t count;
	uint64_t duration_us;
};

struct storms;

struct storms *storms_create(struct loop *loop,
			     void (*on_storm)(void *context, const struct storm *storm),
			     void *context);
/* Sums up those that are still going on. */
void storms_destroy(struct storms *storms);

/* Counts an event, and says whether threshold others have come shortly before it. */
bool storms_absorb(struct storms *storms, const struct event *event, size_t threshold);

#endif
