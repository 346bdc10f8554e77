/*
 * The contents of a switch's linear forwarding table, as replies last showed them. Their states are
 * in blocks.h, like those of any attribute.
 *
 * Nearly every block equals that of the installed tables, so it is kept as a reference to those.
 * Only the blocks that differ take memory. Which tables are shared never changes what a cache says.
 */
#ifndef SM_MODEL_LFT_CACHE_H
#define SM_MODEL_LFT_CACHE_H

#include "fabric/tables.h"

struct device;
struct subnet;

/* Valid until the next change of the cache. A block that was never stored has no routes. */
const uint8_t *lft_cache_block(const struct device *device, uint32_t number);
void lft_cache_store(struct device *device, uint32_t number, const uint8_t *entries);
void lft_cache_clear(struct device *device);

static inline uint8_t lft_cache_entry(const struct device *device, unsigned int lid)
{
	return lft_cache_block(device, lid / LFT_BLOCK_LIDS)[lid % LFT_BLOCK_LIDS];
}

/* Has all switches' caches refer to these tables from now on, and releases the previous ones. */
void lft_caches_share(struct subnet *subnet, const struct tables *tables);

#endif
