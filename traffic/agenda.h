/*
 * The event queue: a hierarchical timing wheel that hands out time in windows of about 16
 * nanoseconds. The cost of an event does not depend on how many are waiting. Events come out in
 * order of time, and those of one time in the order in which they were added.
 */
#ifndef TRAFFIC_AGENDA_H
#define TRAFFIC_AGENDA_H

#include <stddef.h>
#include <stdint.h>

/* Keeps a rare case from costing the common one its registers. */
#define OUT_OF_LINE __attribute__((noinline))

struct agenda_event {
	uint64_t time_ps;
	void *target;
	uint32_t kind, amount;
};

struct agenda;

enum { AGENDA_PREVIEW_EVENTS = 4096 };

/*
 * Gets the events of a crowded window just before they are taken, to prefetch what they need. Each
 * call has up to AGENDA_PREVIEW_EVENTS.
 */
struct agenda_preview {
	void (*see)(void *context, const struct agenda_event *events, size_t count);
	void *context;
};

/* preview may be NULL. */
struct agenda *agenda_create(const struct agenda_preview *preview);
void agenda_destroy(struct agenda *agenda);

/* The time may not be before that of the last event taken. */
void agenda_add(struct agenda *agenda, uint64_t time_ps, void *target, uint32_t kind,
		uint32_t amount);
/* The earliest event, valid until the next is taken. NULL if there is none. */
const struct agenda_event *agenda_take(struct agenda *agenda);

#endif
