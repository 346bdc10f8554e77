/* What happened to the fabric, told once: to the log, and to whoever keeps a journal. */
#ifndef SM_MODEL_EVENTS_H
#define SM_MODEL_EVENTS_H

#include "base/log.h"
#include "base/loop.h"
#include "protocol/event.h"

struct events;

/* record, which may be NULL, hears every event. The log is limited in rate for each kind. */
struct events *events_create(struct loop *loop,
			     void (*record)(void *context, const struct event *event),
			     void *context);
void events_destroy(struct events *events);

/* filter, which may be NULL, gives the priority with which each event is logged and recorded. */
void events_set_priority_filter(struct events *events,
				int (*filter)(void *context, const struct event *event),
				void *context);

/* Completes event with its text. */
void events_emit(struct events *events, struct event event, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
