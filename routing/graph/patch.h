/* A patch stands for tables that differ from base tables in a few blocks, and stores only those. */
#ifndef ROUTING_GRAPH_PATCH_H
#define ROUTING_GRAPH_PATCH_H

#include "routing/graph/wiring.h"

struct patch_block {
	uint32_t switch_index, first_lid;
	uint8_t ports[LFT_BLOCK_LIDS];
};

struct patch {
	const struct tables *base; /* borrowed */
	/* By block of the base: a bit for whether it is kept, and if so its place in blocks. */
	uint64_t *kept;
	uint32_t *places;
	size_t most_blocks; /* that those two have room for */
	struct patch_block *blocks;
	size_t count, capacity;
};

/* Starts equal to the base. */
struct patch patch_create(const struct tables *base);
/* The same entries, over a base that differs from the patch's own only within its blocks. */
struct patch patch_copy(const struct patch *patch, const struct tables *base);
/* The patch that turns base into tables, which must be for the same topology. */
struct patch patch_compare(const struct tables *tables, const struct tables *base);
void patch_clear(struct patch *patch);

/* Makes it equal to another base. Its memory is used again if that base is no larger. */
void patch_reset(struct patch *patch, const struct tables *base);

/* Blocks are numbered row by row. */
static inline size_t patch_block_number(const struct patch *patch, uint32_t at, unsigned int lid)
{
	return ((size_t)at * patch->base->stride + lid) / LFT_BLOCK_LIDS;
}

static inline bool patch_has_block(const struct patch *patch, size_t number)
{
	return patch->kept[number / 64] >> number % 64 & 1;
}

void patch_add_block(struct patch *patch, uint32_t at, unsigned int first_lid,
		     const uint8_t *ports);

/* Gives the patch its own copy of an entry's block, so that either side may then change. */
static inline void patch_keep(struct patch *patch, uint32_t at, unsigned int lid)
{
	unsigned int first_lid = lid - lid % LFT_BLOCK_LIDS;

	if (!patch_has_block(patch, patch_block_number(patch, at, lid)))
		patch_add_block(patch, at, first_lid, tables_row(patch->base, at) + first_lid);
}

/* An entry, which may be written only after patch_keep(). Valid until another block is added. */
static inline uint8_t *patch_entry(const struct patch *patch, uint32_t at, unsigned int lid)
{
	size_t entry = (size_t)at * patch->base->stride + lid;
	size_t block = entry / LFT_BLOCK_LIDS;

	return patch_has_block(patch, block) ?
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

/* The first kept block after another, by switch and then by LID. Both may be NULL. */
const struct patch_block *patch_next_block(const struct patch *patch,
					   const struct patch_block *after);

#define PATCH_FOR_EACH_BLOCK_IN_ORDER(block, patch)                                  \
	for (const struct patch_block *block = patch_next_block(patch, NULL); block; \
	     (block) = patch_next_block(patch, block))

/* A bit for each entry of a block in which the patch differs from its base. */
uint64_t patch_differences(const struct patch *patch, const struct patch_block *block);

/* The LIDs of those entries. */
#define PATCH_FOR_EACH_DIFFERENCE(lid, patch, block)                                               \
	for (uint64_t lid##_bits = patch_differences(patch, block); lid##_bits;                    \
	     lid##_bits &= lid##_bits - 1)                                                         \
		for (unsigned int lid##_once = 1, lid = (block)->first_lid +                       \
							(unsigned int)__builtin_ctzll(lid##_bits); \
		     lid##_once; lid##_once = 0)

static inline uint8_t port_in_patch(const void *patch, uint32_t at, unsigned int lid)
{
	return *patch_entry(patch, at, lid);
}

/* Whether the route from a switch arrives, by the patch's entries. */
static inline bool patch_route_arrives(const struct patch *patch, const struct wiring *wiring,
				       uint32_t at, unsigned int lid)
{
	return wiring_follow_route(wiring, patch, port_in_patch, at, lid);
}

/* Writes the patch's blocks into tables of the base's shape. */
void patch_write(const struct patch *patch, struct tables *tables);

#endif
