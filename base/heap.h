/*
 * A binary heap in an array that the caller owns and counts. The functions are always inlined, so
 * that the size and the comparison cost no more than if they were written out.
 */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <stdbool.h>
#include <string.h>

struct heap_order {
	size_t item_bytes;
	bool (*comes_before)(const void *one, const void *other);
};

/* Adds item to a heap of count items. The array must have room for it. */
static inline __attribute__((always_inline)) void heap_push(struct heap_order order, void *heap,
							    size_t count, const void *item)
{
	size_t place = count, bytes = order.item_bytes;
	char *items = heap;

	for (; place && order.comes_before(item, items + (place - 1) / 2 * bytes);
	     place = (place - 1) / 2)
		memcpy(items + place * bytes, items + (place - 1) / 2 * bytes, bytes);
	memcpy(items + place * bytes, item, bytes);
}

/* Removes the first item, heap[0], from a heap of count items. */
static inline __attribute__((always_inline)) void heap_pop(struct heap_order order, void *heap,
							   size_t count)
{
	size_t place = 0, bytes = order.item_bytes, left = count - 1;
	char *items = heap, *last = items + left * bytes;

	for (size_t child = 1; child < left; place = child, child = 2 * child + 1) {
		child += child + 1 < left &&
			 order.comes_before(items + (child + 1) * bytes, items + child * bytes);
		if (!order.comes_before(items + child * bytes, last))
			break;
		memcpy(items + place * bytes, items + child * bytes, bytes);
	}
	memmove(items + place * bytes, last, bytes);
}

#endif
