/* Where an agenda keeps its events. The simulation itself uses only the calls of agenda.h. */
#ifndef TRAFFIC_AGENDA_STATE_H
#define TRAFFIC_AGENDA_STATE_H

#include <stddef.h>
#include <stdint.h>

#include "traffic/pool.h"

struct agenda_event {
	uint64_t time_ps;
	void *target;
	uint32_t kind, amount;
};

enum { AGENDA_PREVIEW_EVENTS = 4096 };

/*
 * Gets the events of a crowded window just before they are taken, to prefetch what they need. Each
 * call has up to AGENDA_PREVIEW_EVENTS.
 */
struct agenda_preview {
	void (*see)(void *context, const struct agenda_event *events, size_t count);
	void *context;
};

enum {
	AGENDA_WINDOW_BITS = 14,
	DIGIT_BITS = 12,
	SLOTS = 1 << DIGIT_BITS,
	LEVELS = 5,
	CHUNK_EVENTS = 128
};

/* Slots draw on one pool of chunks, so memory follows the number of events and not their spread. */
struct chunk {
	struct chunk *next;
	struct agenda_event events[CHUNK_EVENTS];
};

/* All its chunks are full but the last. */
struct slot {
	struct chunk *first, *last;
	size_t count;
};

struct level {
	uint64_t used_words; /* a bit for each word of used_slots that is not zero */
	uint64_t used_slots[SLOTS / 64];
	struct slot slots[SLOTS];
};

struct latecomer {
	struct agenda_event event;
	uint64_t serial;
};

/*
 * An event lies at the level of the highest digit in which its window differs from the open one, in
 * the slot that this digit names. So the first slot in use, level by level, is the earliest.
 */
struct agenda {
	uint64_t window;
	struct agenda_event *sorted, *scratch; /* the open window's events */
	size_t taken, count, capacity;
	size_t pause; /* where the next preview or the next window is due */

	struct latecomer *latecomers; /* a heap of those that were added after it had opened */
	size_t latecomer_count, latecomer_capacity;
	uint64_t next_serial;
	struct agenda_event last_latecomer;

	struct agenda_preview preview;
	struct pool chunks;
	struct level levels[LEVELS];
};

#endif
