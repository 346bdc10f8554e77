/*
 * What is wrong at present. Each problem is told as an event when it first appears, and only then.
 */
#ifndef SM_PLAN_PROBLEMS_H
#define SM_PLAN_PROBLEMS_H

#include "sm/model/events.h"

struct problem;

/* Starts zeroed but for events. */
struct problems {
	struct events *events;
	struct problem *listed, *earlier;
};

/* Starts a new list. A problem is known by its kind and its place. */
void problems_begin(struct problems *problems);
void problems_add(struct problems *problems, struct event event, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void problems_clear(struct problems *problems);

void problems_visit(const struct problems *problems, int priority,
		    void (*visit)(void *context, const struct event *problem), void *context);

#endif
