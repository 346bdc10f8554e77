/*
 * Prefetches the data of coming events. A large fabric does not fit the processor's cache, and each
 * event follows a chain of pointers through it. So the events of each kind pass through a pipeline:
 * as one is taken, each of a few later ones gets one step further along its chain. The waits for
 * memory then overlap with each other and with the simulation. This changes no result.
 */
#ifndef TRAFFIC_PREFETCH_H
#define TRAFFIC_PREFETCH_H

#include "traffic/network.h"

struct source;

/* An agenda's preview, whose context is a struct traffic. */
void prefetch_events(void *context, const struct agenda_event *events, size_t count);

/* Each advances the pipeline of one kind, and is given the target of the event just taken. */
void prefetch_after_head(struct traffic *traffic, const struct packet *packet);
void prefetch_after_tail(struct traffic *traffic, const struct packet *packet);
void prefetch_after_sent(struct traffic *traffic, const struct link *link);
void prefetch_after_credits(struct traffic *traffic, const struct lane *lane);
void prefetch_after_source(struct traffic *traffic, const struct source *source);

#endif
