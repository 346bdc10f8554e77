#include "routing/graph/patch.h"

#include <endian.h>
#include <string.h>

#include "base/alloc.h"

void patch_reset(struct patch *patch, const struct tables *base)
{
	size_t blocks = (size_t)base->topology->switch_count * base->stride / LFT_BLOCK_LIDS;

	if (!patch->kept || blocks > patch->most_blocks) {
		patch_clear(patch);
		patch->kept = xreallocarray(NULL, howmany(blocks, 64), sizeof(*patch->kept));
		patch->places = xreallocarray(NULL, blocks, sizeof(*patch->places));
		patch->most_blocks = blocks;
	}
	memset(patch->kept, 0, howmany(patch->most_blocks, 64) * sizeof(*patch->kept));
	patch->base = base;
	patch->count = 0;
}

struct patch patch_create(const struct tables *base)
{
	struct patch patch = { 0 };

	patch_reset(&patch, base);
	return patch;
}

void patch_add_block(struct patch *patch, uint32_t at, unsigned int first_lid, const uint8_t *ports)
{
	struct patch_block *block = ARRAY_PUSH(patch->blocks, patch->count, patch->capacity);
	size_t number = patch_block_number(patch, at, first_lid);

	block->switch_index = at;
	block->first_lid = first_lid;
	memcpy(block->ports, ports, sizeof(block->ports));
	patch->kept[number / 64] |= (uint64_t)1 << number % 64;
	patch->places[number] = (uint32_t)patch->count - 1;
}

struct patch patch_copy(const struct patch *patch, const struct tables *base)
{
	struct patch copy = patch_create(base);

	PATCH_FOR_EACH_BLOCK(block, patch)
		patch_add_block(&copy, block->switch_index, block->first_lid, block->ports);
	return copy;
}

struct patch patch_compare(const struct tables *tables, const struct tables *base)
{
	struct patch patch = patch_create(base);

	for (uint32_t at = 0; at < base->topology->switch_count; at++) {
		const uint8_t *own = tables_row(tables, at), *other = tables_row(base, at);

		if (!memcmp(own, other, base->stride))
			continue;
		for (unsigned int lid = 0; lid < base->stride; lid += LFT_BLOCK_LIDS)
			if (memcmp(own + lid, other + lid, LFT_BLOCK_LIDS) != 0)
				patch_add_block(&patch, at, lid, own + lid);
	}
	return patch;
}

void patch_clear(struct patch *patch)
{
	free(patch->kept);
	free(patch->places);
	free(patch->blocks);
	*patch = (struct patch){ 0 };
}

const struct patch_block *patch_next_block(const struct patch *patch,
					   const struct patch_block *after)
{
	size_t number =
		after ? patch_block_number(patch, after->switch_index, after->first_lid) + 1 : 0;

	for (; number < patch->most_blocks; number = (number | 63) + 1) {
		uint64_t rest = patch->kept[number / 64] >> number % 64;

		if (rest)
			return &patch->blocks[patch->places[number +
							    (size_t)__builtin_ctzll(rest)]];
	}
	return NULL;
}

uint64_t patch_differences(const struct patch *patch, const struct patch_block *block)
{
	const uint64_t low_bits = 0x7f7f7f7f7f7f7f7fU;
	const uint8_t *base = patch_base_ports(patch, block);
	uint64_t differences = 0;

	for (unsigned int first = 0; first < LFT_BLOCK_LIDS; first += 8) {
		uint64_t own, other;

		memcpy(&own, block->ports + first, sizeof(own));
		memcpy(&other, base + first, sizeof(other));

		/* The top bit of each byte that differs; the product gathers those eight bits. */
		uint64_t bytes = le64toh(own ^ other);
		uint64_t tops = (((bytes & low_bits) + low_bits) | bytes) & ~low_bits;

		differences |= (tops >> 7) * 0x0102040810204080U >> 56 << first;
	}
	return differences;
}

void patch_write(const struct patch *patch, struct tables *tables)
{
	PATCH_FOR_EACH_BLOCK(block, patch)
		memcpy(tables_row(tables, block->switch_index) + block->first_lid, block->ports,
		       sizeof(block->ports));
}
