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

static void add(struct counted_turns *counted, uint32_t slot, unsigned int then, int amount)
{
	if (then >= counted->width)
		return;
	uint16_t *count = &counts_of(counted, slot)[then];
	uint64_t *word = &bits_of(counted, slot)[then / 64], bit = (uint64_t)1 << then % 64;

	*count = (uint16_t)(*count + amount);
	*word = *count ? *word | bit : *word & ~bit;
}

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
		for (unsigned int then = 0; next_rows[port] && then < wiring->width; then++)
			add(counted, wiring_slot(wiring, at, port), then, pairs[port][then]);
}

static struct counted_turns allocate(uint32_t width, uint32_t switch_count)
{
	size_t slots = (size_t)switch_count * width;
	uint32_t words = howmany(width, 64);

	return (struct counted_turns){ width, words, xcalloc(slots * width, sizeof(uint16_t)),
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
	return counted;
}

void counted_turns_clear(struct counted_turns *counted)
{
	free(counted->counts);
	free(counted->bits);
	*counted = (struct counted_turns){ 0 };
}

void counted_turns_renumber(struct counted_turns *counted, const uint32_t *old_indices,
			    uint32_t switch_count)
{
	uint32_t width = counted->width;
	struct counted_turns moved = allocate(width, switch_count);

	for (uint32_t at = 0; at < switch_count; at++) {
		if (old_indices[at] == NO_INDEX)
			continue;
		memcpy(counts_of(&moved, at * width), counts_of(counted, old_indices[at] * width),
		       sizeof(uint16_t) * width * width);
		memcpy(bits_of(&moved, at * width), bits_of(counted, old_indices[at] * width),
		       sizeof(uint64_t) * width * counted->words);
	}
	counted_turns_clear(counted);
	*counted = moved;
}

void counted_turns_recount(struct counted_turns *counted, const struct wiring *wiring,
			   const struct tables *tables, uint32_t slot)
{
	const uint8_t *row = tables_row(tables, wiring_switch_of(wiring, slot));
	uint32_t next = wiring->neighbours[slot];
	uint8_t port = wiring_port_of(wiring, slot);

	memset(counts_of(counted, slot), 0, counted->width * sizeof(uint16_t));
	memset(bits_of(counted, slot), 0, counted->words * sizeof(uint64_t));
	for (unsigned int lid = 0; next != NO_INDEX && lid < tables->stride; lid++)
		if (row[lid] == port)
			add(counted, slot, tables_row(tables, next)[lid], 1);
}

void counted_turns_remove_lid(struct counted_turns *counted, const struct wiring *wiring,
			      const struct tables *tables, unsigned int lid)
{
	for (uint32_t at = 0; at < wiring->switch_count; at++) {
		unsigned int port = tables_row(tables, at)[lid];
		uint32_t next = wiring_next(wiring, at, port);

		if (next != NO_INDEX)
			add(counted, wiring_slot(wiring, at, port), tables_row(tables, next)[lid],
			    -1);
	}
}

/* The turn that starts at the entry, and those that end there and start at an unchanged one. */
static void follow_entry(struct counted_turns *counted, const struct wiring *wiring,
			 const struct patch *patch, uint32_t at, unsigned int lid, int sign)
{
	unsigned int patched = *patch_entry(patch, at, lid),
		     base = tables_row(patch->base, at)[lid];
	uint32_t next = wiring_next(wiring, at, patched);

	if (next != NO_INDEX)
		add(counted, wiring_slot(wiring, at, patched), *patch_entry(patch, next, lid),
		    sign);
	next = wiring_next(wiring, at, base);
	if (next != NO_INDEX)
		add(counted, wiring_slot(wiring, at, base), tables_row(patch->base, next)[lid],
		    -sign);
	WIRING_FOR_EACH_CABLE(slot, wiring, at) {
		uint32_t sender = wiring->neighbours[slot], input = wiring->reverses[slot];
		unsigned int exit = input - wiring_slot(wiring, sender, 0);

		if (tables_row(patch->base, sender)[lid] != exit ||
		    *patch_entry(patch, sender, lid) != exit)
			continue;
		add(counted, input, patched, sign);
		add(counted, input, base, -sign);
	}
}

void counted_turns_follow(struct counted_turns *counted, const struct wiring *wiring,
			  const struct patch *patch, enum patch_direction direction)
{
	PATCH_FOR_EACH_BLOCK(block, patch) {
		const uint8_t *base = patch_base_ports(patch, block);

		for (unsigned int i = 0; i < LFT_BLOCK_LIDS; i++)
			if (block->ports[i] != base[i])
				follow_entry(counted, wiring, patch, block->switch_index,
					     block->first_lid + i, direction);
	}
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
