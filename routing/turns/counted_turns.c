#include "routing/turns/counted_turns.h"

#include <string.h>

#include "base/alloc.h"

enum { PORT_VALUES = 256 };

static uint16_t *counts_of(const struct counted_turns *counted, uint32_t slot)
{
	return counted->counts + (size_t)slot * counted->width;
}

static uint64_t *bits_of(const struct counted_turns *counted, uint32_t slot)
{
	return counted->bits + (size_t)slot * counted->words;
}

static void set_bit(uint64_t *words, unsigned int bit, bool on)
{
	words[bit / 64] = (words[bit / 64] & ~((uint64_t)1 << bit % 64)) | (uint64_t)on << bit % 64;
}

static void set_input(struct counted_turns *counted, const struct wiring *wiring, uint32_t slot,
		      unsigned int then, bool on)
{
	uint32_t first = wiring_slot(wiring, wiring->neighbours[slot], 0);

	set_bit(counted->inputs + (size_t)(first + then) * counted->words,
		wiring->reverses[slot] - first, on);
}

static void add(struct counted_turns *counted, const struct wiring *wiring, uint32_t slot,
		unsigned int then, int amount)
{
	if (then >= counted->width)
		return;

	uint16_t *count = &counts_of(counted, slot)[then], before = *count;

	*count = (uint16_t)(before + amount);
	if (before && *count)
		return;
	set_bit(bits_of(counted, slot), then, *count);
	set_input(counted, wiring, slot, then, *count);
}

/* Leaves the inputs alone, since they belong to other switches, and so to other threads. */
static void count_switch(struct counted_turns *counted, const struct wiring *wiring,
			 const struct tables *tables, uint32_t at, uint16_t (*pairs)[PORT_VALUES])
{
	const uint8_t *row = tables_row(tables, at), *next_rows[PORT_VALUES] = { 0 };

	for (unsigned int port = 1; port < wiring->width; port++)
		if (wiring_next(wiring, at, port) != NO_INDEX)
			next_rows[port] = tables_row(tables, wiring_next(wiring, at, port));
	memset(pairs, 0, wiring->width * sizeof(*pairs));
	for (size_t lid = 0, end = tables->stride; lid < end; lid++)
		if (next_rows[row[lid]])
			pairs[row[lid]][next_rows[row[lid]][lid]]++;
	for (unsigned int port = 1; port < wiring->width; port++)
		for (unsigned int then = 0; next_rows[port] && then < wiring->width; then++) {
			counts_of(counted, wiring_slot(wiring, at, port))[then] = pairs[port][then];
			set_bit(bits_of(counted, wiring_slot(wiring, at, port)), then,
				pairs[port][then]);
		}
}

static struct counted_turns allocate(uint32_t width, uint32_t switch_count)
{
	size_t slots = (size_t)switch_count * width;
	uint32_t words = howmany(width, 64);

	return (struct counted_turns){ width, words, xcalloc(slots * width, sizeof(uint16_t)),
				       xcalloc(slots * words, sizeof(uint64_t)),
				       xcalloc(slots * words, sizeof(uint64_t)) };
}

struct counted_turns counted_turns_create(const struct wiring *wiring, const struct tables *tables)
{
	struct counted_turns counted = allocate(wiring->width, wiring->switch_count);

#pragma omp parallel num_threads(wiring->threads)
	{
		uint16_t(*pairs)[PORT_VALUES] = xcalloc(wiring->width, sizeof(*pairs));

#pragma omp for schedule(dynamic, 16) nowait
		for (uint32_t at = 0; at < wiring->switch_count; at++)
			count_switch(&counted, wiring, tables, at, pairs);
		free(pairs);
	}
	for (uint32_t slot = 0; slot < wiring->slot_count; slot++)
		for (unsigned int then = 0;
		     wiring->neighbours[slot] != NO_INDEX && then < wiring->width; then++)
			if (counts_of(&counted, slot)[then])
				set_input(&counted, wiring, slot, then, true);
	return counted;
}

void counted_turns_clear(struct counted_turns *counted)
{
	free(counted->counts);
	free(counted->bits);
	free(counted->inputs);
	*counted = (struct counted_turns){ 0 };
}

void counted_turns_recount(struct counted_turns *counted, const struct wiring *wiring,
			   const struct tables *tables, uint32_t slot)
{
	uint32_t next = wiring->neighbours[slot];
	uint8_t port = wiring_port_of(wiring, slot);

	memset(counts_of(counted, slot), 0, counted->width * sizeof(uint16_t));
	memset(bits_of(counted, slot), 0, counted->words * sizeof(uint64_t));
	if (next == NO_INDEX)
		return;
	TABLES_FOR_EACH_LID_BY_PORT(lid, tables, wiring_switch_of(wiring, slot), port)
		add(counted, wiring, slot, tables_row(tables, next)[lid], 1);
}

void counted_turns_remove_lid(struct counted_turns *counted, const struct wiring *wiring,
			      const struct tables *tables, unsigned int lid)
{
	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		unsigned int port = tables_row(tables, at)[lid];
		uint32_t next = wiring_next(wiring, at, port);

		if (next != NO_INDEX)
			add(counted, wiring, wiring_slot(wiring, at, port),
			    tables_row(tables, next)[lid], -1);
	}
}

uint32_t counted_turns_list_inputs(const struct counted_turns *counted, const struct wiring *wiring,
				   uint32_t at, unsigned int port, uint32_t *slots)
{
	uint32_t first = wiring_slot(wiring, at, 0), count = 0;

	for (uint32_t word = 0; word < howmany(wiring->width, 64); word++) {
		uint64_t bits = wiring->switches[at].cabled[word];

		/*
		 * Turns into a port that does not exist are not counted, so then any cable may be
		 * an input.
		 */
		if (port < counted->width)
			bits &= counted->inputs[(size_t)(first + port) * counted->words + word];
		for (; bits; bits &= bits - 1)
			slots[count++] = first + word * 64 + (uint32_t)__builtin_ctzll(bits);
	}
	return count;
}

/*
 * Updates the counts for one changed entry: the turn that starts at it, and the turns into it from
 * unchanged entries.
 */
static void follow_entry(struct counted_turns *counted, const struct wiring *wiring,
			 const struct patch *patch, uint32_t at, unsigned int lid, int sign)
{
	unsigned int patched = *patch_entry(patch, at, lid),
		     base = tables_row(patch->base, at)[lid];
	uint32_t next = wiring_next(wiring, at, patched), slots[NODE_MAX_PORTS];
	uint32_t count = counted_turns_list_inputs(counted, wiring, at,
						   sign == BASE_TO_PATCH ? base : patched, slots);

	if (next != NO_INDEX)
		add(counted, wiring, wiring_slot(wiring, at, patched),
		    *patch_entry(patch, next, lid), sign);
	next = wiring_next(wiring, at, base);
	if (next != NO_INDEX)
		add(counted, wiring, wiring_slot(wiring, at, base),
		    tables_row(patch->base, next)[lid], -sign);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t sender = wiring->neighbours[slots[i]], input = wiring->reverses[slots[i]];
		unsigned int exit = input - wiring_slot(wiring, sender, 0);

		if (tables_row(patch->base, sender)[lid] != exit ||
		    *patch_entry(patch, sender, lid) != exit)
			continue;
		add(counted, wiring, input, patched, sign);
		add(counted, wiring, input, base, -sign);
	}
}

void counted_turns_follow(struct counted_turns *counted, const struct wiring *wiring,
			  const struct patch *patch, enum patch_direction direction)
{
	PATCH_FOR_EACH_BLOCK(block, patch)
		PATCH_FOR_EACH_DIFFERENCE(lid, patch, block)
			follow_entry(counted, wiring, patch, block->switch_index, lid, direction);
}

struct turns *counted_turns_in_use(const struct counted_turns *counted, const struct wiring *wiring)
{
	struct turns *turns = turns_create(wiring, NULL);

	for (uint32_t slot = 0; slot < wiring->slot_count; slot++) {
		uint32_t next = wiring->neighbours[slot];

		for (uint32_t word = 0; next != NO_INDEX && word < counted->words; word++)
			turns_from(turns, slot)[word] =
				bits_of(counted, slot)[word] & wiring->switches[next].cabled[word];
	}
	return turns;
}
