/*
 * Prefetches the data of coming events. A large fabric does not fit the processor's cache, and each
 * event follows a chain of pointers through it. Following the chains of many events side by side
 * lets the waits for memory overlap. This changes no result.
 */
#ifndef TRAFFIC_PREFETCH_H
#define TRAFFIC_PREFETCH_H

#include "traffic/agenda.h"

/* An agenda's preview, whose context is a struct traffic. */
void prefetch_events(void *context, const struct agenda_event *events, size_t count);

#endif
