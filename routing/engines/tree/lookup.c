#include "routing/engines/tree/lookup.h"

#include <string.h>

#include "base/alloc.h"
#include "base/vector.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
	BLOCK = 32,
	WINDOW = LOOKUP_PADDING,
	ELSEWHERE = 0x80, /* a byte shuffle gives 0 for it */
	/* With more windows than this to the average block, plain loads are faster. */
	MOST_WINDOWS = 12,
};

/* One byte shuffle serves all those LIDs of a block whose keys lie in one window of the table. */
struct window {
	uint8_t picks[BLOCK];
	uint32_t first_key;
};

struct lookup {
	uint16_t *keys;
	uint32_t count;
	struct window *windows; /* NULL for plain loads */
	uint8_t *window_counts; /* by block */
};

/* Moves the lowest key in left, and all within a window of it, to window. Returns how many. */
static unsigned int cut_window(uint16_t *left, struct window *window)
{
	uint16_t lowest = UINT16_MAX, taken = 0;

	for (unsigned int i = 0; i < BLOCK; i++)
		lowest = MIN(lowest, left[i]);
	window->first_key = lowest;
	for (unsigned int i = 0; i < BLOCK; i++) {
		uint16_t pick = (uint16_t)(left[i] - lowest);

		window->picks[i] = pick < WINDOW ? (uint8_t)pick : ELSEWHERE;
		left[i] = pick < WINDOW ? UINT16_MAX : left[i];
		taken = (uint16_t)(taken + (pick < WINDOW));
	}
	return taken;
}

static void find_windows(struct lookup *lookup)
{
	uint32_t blocks = lookup->count / BLOCK, limit = blocks * MOST_WINDOWS, used = 0;

	lookup->windows = xmalloc((limit + BLOCK) * sizeof(*lookup->windows));
	lookup->window_counts = xcalloc(blocks, sizeof(*lookup->window_counts));
	for (size_t block = 0; block < blocks && used <= limit; block++) {
		uint16_t left[BLOCK];

		memcpy(left, lookup->keys + block * BLOCK, sizeof(left));
		for (unsigned int taken = 0; taken < BLOCK; lookup->window_counts[block]++)
			taken += cut_window(left, &lookup->windows[used++]);
	}
	if (used > limit) {
		free(lookup->windows);
		lookup->windows = NULL;
	}
}

struct lookup *lookup_create(const uint16_t *keys, uint32_t count)
{
	struct lookup *lookup = xcalloc(1, sizeof(*lookup));

	lookup->keys = xmemdup(keys, count * sizeof(*keys));
	lookup->count = count;
	if (vector_is_wide())
		find_windows(lookup);
	return lookup;
}

void lookup_destroy(struct lookup *lookup)
{
	free(lookup->keys);
	free(lookup->windows);
	free(lookup->window_counts);
	free(lookup);
}

#ifdef __x86_64__
static VECTOR_WIDE void fill_by_windows(const struct lookup *lookup, const uint8_t *table,
					uint8_t *row)
{
	const struct window *window = lookup->windows;
	const uint8_t *counts = lookup->window_counts;

	for (const uint8_t *end = row + lookup->count; row < end; row += BLOCK) {
		__m256i entries = _mm256_setzero_si256();

		for (const struct window *last = window + *counts++; window < last; window++) {
			__m128i part = _mm_loadu_si128((const void *)(table + window->first_key));

			entries |= _mm256_shuffle_epi8(
				_mm256_broadcastsi128_si256(part),
				_mm256_loadu_si256((const void *)window->picks));
		}
		_mm256_storeu_si256((void *)row, entries);
	}
}
#endif

void lookup_fill(const struct lookup *lookup, const uint8_t *table, uint8_t *row)
{
	const uint16_t *keys = lookup->keys;

#ifdef __x86_64__
	if (lookup->windows) {
		fill_by_windows(lookup, table, row);
		return;
	}
#endif
	for (uint32_t first = 0, end = lookup->count; first < end; first += 8) {
		uint8_t group[8];

#pragma GCC unroll 8
		for (size_t i = 0; i < sizeof(group); i++)
			group[i] = table[keys[first + i]];
		memcpy(row + first, group, sizeof(group));
	}
}
