#include "traffic/agenda.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "base/heap.h"

enum {
	RADIX_BITS = AGENDA_WINDOW_BITS / 2,
	RADIX = 1 << RADIX_BITS,
	RADIX_SORT_MIN_EVENTS = 24,
	CROWD_EVENTS = 256,
};

struct agenda *agenda_create(const struct agenda_preview *preview)
{
	struct agenda *agenda = xcalloc(1, sizeof(*agenda));

	if (preview)
		agenda->preview = *preview;
	return agenda;
}

void agenda_destroy(struct agenda *agenda)
{
	pool_clear(&agenda->chunks);
	free(agenda->sorted);
	free(agenda->scratch);
	free(agenda->latecomers);
	free(agenda);
}

static bool comes_before(const void *one, const void *other)
{
	const struct latecomer *a = one, *b = other;

	return a->event.time_ps != b->event.time_ps ? a->event.time_ps < b->event.time_ps :
						      a->serial < b->serial;
}

static const struct heap_order earliest_first = { sizeof(struct latecomer), comes_before };

static void add_latecomer(struct agenda *agenda, const struct agenda_event *event)
{
	size_t count = agenda->latecomer_count;

	ARRAY_PUSH(agenda->latecomers, agenda->latecomer_count, agenda->latecomer_capacity);
	heap_push(earliest_first, agenda->latecomers, count,
		  &(struct latecomer){ *event, agenda->next_serial++ });
}

static const struct agenda_event *take_latecomer(struct agenda *agenda)
{
	agenda->last_latecomer = agenda->latecomers[0].event;
	heap_pop(earliest_first, agenda->latecomers, agenda->latecomer_count--);
	return &agenda->last_latecomer;
}

static void extend_slot(struct agenda *agenda, struct level *level, unsigned int index)
{
	struct slot *slot = &level->slots[index];
	struct chunk *chunk = pool_take(&agenda->chunks, sizeof(*chunk));

	chunk->next = NULL;
	*(slot->last ? &slot->last->next : &slot->first) = chunk;
	slot->last = chunk;
	level->used_slots[index / 64] |= UINT64_C(1) << index % 64;
	level->used_words |= UINT64_C(1) << index / 64;
}

static void place(struct agenda *agenda, struct agenda_event event)
{
	struct level *level = agenda->levels;
	uint64_t window = event.time_ps >> AGENDA_WINDOW_BITS;

	for (uint64_t change = window ^ agenda->window; change >= SLOTS; change >>= DIGIT_BITS) {
		window >>= DIGIT_BITS;
		level++;
	}
	struct slot *slot = &level->slots[window % SLOTS];

	if (slot->count % CHUNK_EVENTS == 0)
		extend_slot(agenda, level, window % SLOTS);
	agenda_append(slot, event);
}

void agenda_add_rarely(struct agenda *agenda, uint64_t time_ps, void *target, uint32_t kind,
		       uint32_t amount)
{
	struct agenda_event event = { time_ps, target, kind, amount };

	assert(time_ps >> AGENDA_WINDOW_BITS >= agenda->window);
	if (time_ps >> AGENDA_WINDOW_BITS == agenda->window)
		add_latecomer(agenda, &event);
	else
		place(agenda, event);
}

/* Moves the events of a level's first slot to agenda->sorted, which has none left. */
static size_t empty_first_slot(struct agenda *agenda, struct level *level)
{
	int word = __builtin_ctzll(level->used_words);
	struct slot *slot = &level->slots[word * 64 + __builtin_ctzll(level->used_slots[word])];
	struct chunk *chunk = slot->first;
	size_t count = slot->count;

	if (count > agenda->capacity) {
		agenda->capacity = 2 * count;
		agenda->sorted = xreallocarray(agenda->sorted, 2 * count, sizeof(*agenda->sorted));
		agenda->scratch =
			xreallocarray(agenda->scratch, 2 * count, sizeof(*agenda->scratch));
	}
	for (size_t done = 0; done < count; done += CHUNK_EVENTS) {
		struct chunk *next = chunk->next;

		memcpy(&agenda->sorted[done], chunk->events,
		       MIN(count - done, CHUNK_EVENTS) * sizeof(*chunk->events));
		pool_give_back(&agenda->chunks, chunk);
		chunk = next;
	}
	*slot = (struct slot){ 0 };
	level->used_slots[word] &= level->used_slots[word] - 1;
	if (!level->used_slots[word])
		level->used_words &= level->used_words - 1;
	return count;
}

/* Spreads higher slots over lower levels, until the lowest has one. False if none is left. */
static bool cascade(struct agenda *agenda)
{
	while (!agenda->levels[0].used_words) {
		unsigned int level = 1;

		while (level < LEVELS && !agenda->levels[level].used_words)
			level++;
		if (level == LEVELS)
			return false;
		size_t count = empty_first_slot(agenda, &agenda->levels[level]);
		unsigned int shift = level * DIGIT_BITS;

		agenda->window = agenda->sorted[0].time_ps >> AGENDA_WINDOW_BITS >> shift << shift;
		for (size_t i = 0; i < count; i++)
			place(agenda, agenda->sorted[i]);
	}
	return true;
}

static void sort_by_insertion(struct agenda_event *events, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct agenda_event event = events[i];
		size_t at = i;

		for (; at && events[at - 1].time_ps > event.time_ps; at--)
			events[at] = events[at - 1];
		events[at] = event;
	}
}

/* One stable pass of a radix sort. counts has how often each digit occurs. */
static inline void distribute(const struct agenda_event *from, struct agenda_event *to,
			      size_t count, unsigned int shift, const uint32_t *counts)
{
	struct agenda_event *places[RADIX];

	for (size_t digit = 0; digit < RADIX; to += counts[digit++])
		places[digit] = to;
	for (size_t i = 0; i < count; i++)
		*places[(from[i].time_ps >> shift) % RADIX]++ = from[i];
}

static void sort_by_radix(struct agenda_event *events, struct agenda_event *scratch, size_t count)
{
	uint32_t low_counts[RADIX] = { 0 }, high_counts[RADIX] = { 0 };

	for (size_t i = 0; i < count; i++) {
		low_counts[events[i].time_ps % RADIX]++;
		high_counts[(events[i].time_ps >> RADIX_BITS) % RADIX]++;
	}
	distribute(events, scratch, count, 0, low_counts);
	distribute(scratch, events, count, RADIX_BITS, high_counts);
}

static void open_next_window(struct agenda *agenda)
{
	agenda->count = empty_first_slot(agenda, &agenda->levels[0]);
	agenda->taken = 0;
	agenda->window = agenda->sorted[0].time_ps >> AGENDA_WINDOW_BITS;
	if (agenda->count < RADIX_SORT_MIN_EVENTS)
		sort_by_insertion(agenda->sorted, agenda->count);
	else
		sort_by_radix(agenda->sorted, agenda->scratch, agenda->count);
}

/* False if no event is left. */
static bool look_ahead(struct agenda *agenda)
{
	if (agenda->taken == agenda->count) {
		if (!cascade(agenda))
			return false;
		open_next_window(agenda);
	}
	size_t count = MIN(agenda->count - agenda->taken, AGENDA_PREVIEW_EVENTS);

	if (agenda->preview.see && count >= CROWD_EVENTS)
		agenda->preview.see(agenda->preview.context, &agenda->sorted[agenda->taken], count);
	agenda->pause = agenda->taken + count;
	return true;
}

const struct agenda_event *agenda_take_rarely(struct agenda *agenda)
{
	if (agenda_latecomer_is_next(agenda))
		return take_latecomer(agenda);
	return look_ahead(agenda) ? &agenda->sorted[agenda->taken++] : NULL;
}
