/* Tables that differ from others in a few blocks, of which only those blocks are stored. */
#ifndef ROUTING_GRAPH_PATCH_H
#define ROUTING_GRAPH_PATCH_H

#include "fabric/tables.h"

struct patch_block {
	uint32_t switch_index, first_lid;
	uint8_t ports[LFT_BLOCK_LIDS];
};

struct patch {
	const struct tables *base; /* borrowed */
	/* By block of the base: a bit for whether it is kept, and if so its place in blocks. */
	uint64_t *kept;
	uint32_t *places;
	struct patch_block *blocks;
	size_t count, capacity;
};

/* Starts equal to the base. */
struct patch patch_create(const struct tables *base);
/* The same entries, over a base that differs from the patch's own only within its blocks. */
struct patch patch_copy(const struct patch *patch, const struct tables *base);
/* Of tables for the base's topology. */
struct patch patch_compare(const struct tables *tables, const struct tables *base);
void patch_clear(struct patch *patch);

/* Gives the patch its own copy of an entry's block, so that either side may then change. */
void patch_keep(struct patch *patch, uint32_t at, unsigned int lid);

/* It may be written only if its block was kept. Valid until the next block is. */
static inline uint8_t *patch_entry(const struct patch *patch, uint32_t at, unsigned int lid)
{
	size_t entry = (size_t)at * patch->base->stride + lid;
	size_t block = entry / LFT_BLOCK_LIDS;

	return patch->kept[block / 64] >> block % 64 & 1 ?
		       &patch->blocks[patch->places[block]].ports[lid % LFT_BLOCK_LIDS] :
		       &patch->base->ports[entry];
}

/* The base's entries for a block. */
static inline const uint8_t *patch_base_ports(const struct patch *patch,
					      const struct patch_block *block)
{
	return tables_row(patch->base, block->switch_index) + block->first_lid;
}

#define PATCH_FOR_EACH_BLOCK(block, patch)                      \
	for (const struct patch_block *block = (patch)->blocks; \
	     (block) && (block) < (patch)->blocks + (patch)->count; (block)++)

/* Writes the patch's blocks into tables of the base's shape. */
void patch_write(const struct patch *patch, struct tables *tables);

#endif
