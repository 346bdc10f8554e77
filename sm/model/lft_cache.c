#include "sm/model/lft_cache.h"

#include "base/alloc.h"
#include "sm/model/subnet.h"

/* Where a block's entries are. Values from FIRST_COPY on count through the copies. */
enum { IN_EMPTY_BLOCK, IN_SHARED_ROW, FIRST_COPY };

/* A switch's row of the shared tables. It has no blocks if they lack the switch. */
struct shared_row {
	const uint8_t *entries;
	uint32_t block_count;
};

struct lft_cache {
	struct shared_row row;
	uint8_t (*copies)[LFT_BLOCK_LIDS];
	uint32_t block_count, copy_count, copy_capacity;
	uint16_t places[]; /* by block number */
};

static const uint8_t empty_block[LFT_BLOCK_LIDS] = { [0 ... LFT_BLOCK_LIDS - 1] = NO_ROUTE };

static struct shared_row row_in(const struct tables *tables, const struct device *device)
{
	uint32_t at = tables ? topology_find_switch(tables->topology, device->guid) : NO_INDEX;

	if (at == NO_INDEX)
		return (struct shared_row){ 0 };
	return (struct shared_row){ tables_row(tables, at), tables->stride / LFT_BLOCK_LIDS };
}

static const uint8_t *entries_at(const struct lft_cache *cache, uint32_t number, unsigned int place)
{
	if (place == IN_SHARED_ROW)
		return cache->row.entries + (size_t)number * LFT_BLOCK_LIDS;
	return place == IN_EMPTY_BLOCK ? empty_block : cache->copies[place - FIRST_COPY];
}

const uint8_t *lft_cache_block(const struct device *device, uint32_t number)
{
	const struct lft_cache *cache = device->sw.lft;

	return cache && number < cache->block_count ?
		       entries_at(cache, number, cache->places[number]) :
		       empty_block;
}

/* For a block that has no copy yet. Makes one unless the same entries are at hand. */
static uint16_t find_place(struct lft_cache *cache, uint32_t number, const uint8_t *entries)
{
	if (number < cache->row.block_count &&
	    !memcmp(entries, entries_at(cache, number, IN_SHARED_ROW), LFT_BLOCK_LIDS))
		return IN_SHARED_ROW;
	if (!memcmp(entries, empty_block, LFT_BLOCK_LIDS))
		return IN_EMPTY_BLOCK;
	if (cache->copy_count == cache->copy_capacity) {
		cache->copy_capacity = MIN(2 * cache->copy_count + 1, cache->block_count);
		cache->copies = xreallocarray(cache->copies, cache->copy_capacity, LFT_BLOCK_LIDS);
	}
	memcpy(cache->copies[cache->copy_count], entries, LFT_BLOCK_LIDS);
	return (uint16_t)(FIRST_COPY + cache->copy_count++);
}

static void make_room(struct device *device, uint32_t block_count)
{
	struct lft_cache *cache = device->sw.lft;

	cache = xreallocarray(cache, 1, sizeof(*cache) + block_count * sizeof(cache->places[0]));
	if (!device->sw.lft)
		*cache = (struct lft_cache){ .row = row_in(device->subnet->shared_tables, device) };
	while (cache->block_count < block_count)
		cache->places[cache->block_count++] = IN_EMPTY_BLOCK;
	device->sw.lft = cache;
}

void lft_cache_store(struct device *device, uint32_t number, const uint8_t *entries)
{
	if (!device->sw.lft || number >= device->sw.lft->block_count)
		make_room(device,
			  MAX(number + 1, blocks_reserved(&device->ports[0], ATTRIBUTE_LFT)));

	struct lft_cache *cache = device->sw.lft;

	if (cache->places[number] >= FIRST_COPY)
		memcpy(cache->copies[cache->places[number] - FIRST_COPY], entries, LFT_BLOCK_LIDS);
	else
		cache->places[number] = find_place(cache, number, entries);
}

void lft_cache_clear(struct device *device)
{
	if (device->sw.lft)
		free(device->sw.lft->copies);
	free(device->sw.lft);
	device->sw.lft = NULL;
}

static bool rows_are_equal(struct shared_row one, struct shared_row other)
{
	return one.block_count && one.block_count == other.block_count &&
	       !memcmp(one.entries, other.entries, (size_t)one.block_count * LFT_BLOCK_LIDS);
}

static void share_row(struct lft_cache *cache, struct shared_row row)
{
	struct lft_cache before = *cache;
	bool is_same_row = rows_are_equal(before.row, row);

	cache->row = row;
	if (is_same_row && !before.copy_count)
		return;
	cache->copies = NULL;
	cache->copy_count = cache->copy_capacity = 0;
	for (uint32_t number = 0; number < cache->block_count; number++)
		cache->places[number] = find_place(
			cache, number, entries_at(&before, number, cache->places[number]));
	free(before.copies);
}

void lft_caches_share(struct subnet *subnet, const struct tables *tables)
{
	if (tables == subnet->shared_tables)
		return;
	HASH_FOR_EACH(device, subnet->devices)
		if (device->sw.lft)
			share_row(device->sw.lft, row_in(tables, device));
	tables_unref(subnet->shared_tables);
	subnet->shared_tables = tables_ref(tables);
}
