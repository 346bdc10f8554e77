#include "traffic/forwarding.h"

#include <string.h>

#include "base/alloc.h"
#include "base/rng.h"

/* Blocks are numbered from 1, so that 0 marks an empty slot of the hash table. */
enum { MAX_BLOCKS = UINT16_MAX };

static uint64_t hash_block(const uint8_t *block)
{
	uint64_t words[LFT_BLOCK_LIDS / sizeof(uint64_t)];
	struct rng mixer = { 0 };

	memcpy(words, block, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		mixer.state = (mixer.state ^ mixer.state >> 29) * 0xbf58476d1ce4e5b9U + words[i];
	return rng_next(&mixer);
}

/* False if there are more than most different blocks. */
static bool pack(struct forwarding *forwarding, size_t count, size_t most)
{
	size_t slot_count = 2 * most + 1, kept = 0, done = 0;
	uint16_t *slots = xcalloc(slot_count, sizeof(*slots));

	for (; done < count; done++) {
		const uint8_t *block = &forwarding->ports[done * LFT_BLOCK_LIDS];
		size_t slot = (hash_block(block) >> 32) * slot_count >> 32;

		while (slots[slot] &&
		       memcmp(forwarding->blocks[slots[slot]], block, LFT_BLOCK_LIDS) != 0)
			slot = (slot + 1) % slot_count;
		if (!slots[slot]) {
			if (kept == most)
				break;
			slots[slot] = (uint16_t)++kept;
			memcpy(forwarding->blocks[kept], block, LFT_BLOCK_LIDS);
		}
		forwarding->block_numbers[done] = slots[slot];
	}
	free(slots);
	return done == count;
}

void forwarding_init(struct forwarding *forwarding, const struct tables *tables)
{
	size_t count = (size_t)tables->topology->switch_count * (tables->stride / LFT_BLOCK_LIDS);
	size_t most = MIN(count, MAX_BLOCKS);

	*forwarding = (struct forwarding){
		.ports = tables->ports,
		.stride = tables->stride,
		.block_numbers = xmalloc_matrix(count * sizeof(*forwarding->block_numbers)),
		.blocks = xmalloc_matrix((most + 1) * sizeof(*forwarding->blocks)),
	};
	if (!pack(forwarding, count, most))
		forwarding_clear(forwarding);
}

void forwarding_clear(struct forwarding *forwarding)
{
	free(forwarding->block_numbers);
	free(forwarding->blocks);
	forwarding->block_numbers = NULL;
	forwarding->blocks = NULL;
}
