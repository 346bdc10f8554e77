/*
 * Puts each item in one group, where it belongs to several containers: hosts to switches, or leaves
 * to pods. Containers with much the same items, like the rails of the same servers, are one group.
 *
 * An item takes the group to which it has the most weight. In a tie it avoids a container that
 * spans others, as a storage switch spans the leaves of a compute network.
 */
#ifndef ANALYSIS_GROUPING_H
#define ANALYSIS_GROUPING_H

#include <stddef.h>
#include <stdint.h>

struct belonging {
	uint32_t item, container;
	uint64_t weight;
};

/* A group is known by its largest container, and among equals by the lowest. */
struct grouping {
	uint32_t *of_item; /* NO_INDEX for an item without a container */
	uint32_t *of_container;
};

/* A pair may be listed several times. Containers with fewer than least_size items are ignored. */
struct grouping grouping_find(const struct belonging *belongings, size_t count, uint32_t item_count,
			      uint32_t container_count, uint32_t least_size);
void grouping_clear(struct grouping *grouping);

#endif
