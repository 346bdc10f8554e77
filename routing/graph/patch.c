#include "routing/graph/patch.h"

#include <string.h>

#include "base/alloc.h"

struct patch patch_create(const struct tables *base)
{
	size_t blocks = (size_t)base->topology->switch_count * base->stride / LFT_BLOCK_LIDS;

	return (struct patch){ .base = base,
			       .kept = xcalloc(howmany(blocks, 64), sizeof(uint64_t)),
			       .places = xreallocarray(NULL, blocks, sizeof(uint32_t)) };
}

static size_t number_of(const struct patch *patch, uint32_t at, unsigned int lid)
{
	return ((size_t)at * patch->base->stride + lid) / LFT_BLOCK_LIDS;
}

static void add_block(struct patch *patch, uint32_t at, unsigned int first_lid,
		      const uint8_t *ports)
{
	struct patch_block *block = ARRAY_PUSH(patch->blocks, patch->count, patch->capacity);
	size_t number = number_of(patch, at, first_lid);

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
		add_block(&copy, block->switch_index, block->first_lid, block->ports);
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
				add_block(&patch, at, lid, own + lid);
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

void patch_keep(struct patch *patch, uint32_t at, unsigned int lid)
{
	unsigned int first_lid = lid - lid % LFT_BLOCK_LIDS;
	size_t number = number_of(patch, at, lid);

	if (!(patch->kept[number / 64] >> number % 64 & 1))
		add_block(patch, at, first_lid, tables_row(patch->base, at) + first_lid);
}

void patch_write(const struct patch *patch, struct tables *tables)
{
	PATCH_FOR_EACH_BLOCK(block, patch)
		memcpy(tables_row(tables, block->switch_index) + block->first_lid, block->ports,
		       sizeof(block->ports));
}
