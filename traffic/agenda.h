/*
 * The event queue: a hierarchical timing wheel that hands out time in windows of about 16
 * nanoseconds. The cost of an event does not depend on how many are waiting. Events come out in
 * order of time, and those of one time in the order in which they were added.
 */
#ifndef TRAFFIC_AGENDA_H
#define TRAFFIC_AGENDA_H

#include <stdbool.h>

#include "base/alloc.h"
#include "traffic/agenda_state.h"

/* preview may be NULL. */
struct agenda *agenda_create(const struct agenda_preview *preview);
void agenda_destroy(struct agenda *agenda);

/* For agenda_add() and agenda_take(), which handle only the common case themselves. */
void agenda_add_rarely(struct agenda *agenda, uint64_t time_ps, void *target, uint32_t kind,
		       uint32_t amount);
const struct agenda_event *agenda_take_rarely(struct agenda *agenda);

/* The slot's last chunk has room. */
static inline void agenda_append(struct slot *slot, struct agenda_event event)
{
	enum { WRITE_AHEAD_EVENTS = 8 };
	size_t index = slot->count++ % CHUNK_EVENTS;

	__builtin_prefetch(&slot->last->events[MIN(index + WRITE_AHEAD_EVENTS, CHUNK_EVENTS - 1)],
			   1);
	slot->last->events[index] = event;
}

/* The time may not be before that of the last event taken. */
static inline void agenda_add(struct agenda *agenda, uint64_t time_ps, void *target, uint32_t kind,
			      uint32_t amount)
{
	uint64_t window = time_ps >> AGENDA_WINDOW_BITS;
	struct slot *slot = &agenda->levels[0].slots[window % SLOTS];

	/* The slots of the open window and of earlier ones are empty. */
	if ((window ^ agenda->window) < SLOTS && slot->count % CHUNK_EVENTS)
		agenda_append(slot, (struct agenda_event){ time_ps, target, kind, amount });
	else
		agenda_add_rarely(agenda, time_ps, target, kind, amount);
}

static inline bool agenda_latecomer_is_next(const struct agenda *agenda)
{
	return agenda->latecomer_count &&
	       (agenda->taken == agenda->count ||
		agenda->latecomers[0].event.time_ps < agenda->sorted[agenda->taken].time_ps);
}

/* The earliest event, valid until the next is taken. NULL if there is none. */
static inline const struct agenda_event *agenda_take(struct agenda *agenda)
{
	if (agenda->taken == agenda->pause || agenda_latecomer_is_next(agenda))
		return agenda_take_rarely(agenda);
	return &agenda->sorted[agenda->taken++];
}

#endif
