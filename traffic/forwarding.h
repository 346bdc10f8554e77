/*
 * The switches' unicast tables, packed for the processor's cache. On a regular fabric many switches
 * have the same entries for a block of LIDs, so each different block is kept once. Tables with too
 * many different blocks are read where they are.
 */
#ifndef TRAFFIC_FORWARDING_H
#define TRAFFIC_FORWARDING_H

#include "fabric/tables.h"

struct forwarding {
	const uint8_t *ports; /* the tables' own */
	size_t stride;
	uint16_t *block_numbers; /* for each block of ports, its place in blocks; or NULL */
	uint8_t (*blocks)[LFT_BLOCK_LIDS];
};

/* The tables must outlive it, unchanged. */
void forwarding_init(struct forwarding *forwarding, const struct tables *tables);
void forwarding_clear(struct forwarding *forwarding);

/* Where tables_port() is kept, for a LID below the stride. */
static inline const uint8_t *forwarding_entry(const struct forwarding *forwarding,
					      uint32_t switch_index, uint16_t lid)
{
	size_t at = switch_index * forwarding->stride + lid;

	if (!forwarding->block_numbers)
		return &forwarding->ports[at];
	return &forwarding->blocks[forwarding->block_numbers[at / LFT_BLOCK_LIDS]]
				  [at % LFT_BLOCK_LIDS];
}

/* What forwarding_entry() will read, for prefetching. */
static inline const void *forwarding_index(const struct forwarding *forwarding,
					   uint32_t switch_index, uint16_t lid)
{
	size_t at = switch_index * forwarding->stride + lid;

	return forwarding->block_numbers ? &forwarding->block_numbers[at / LFT_BLOCK_LIDS] : NULL;
}

#endif
