/* Node or port GUIDs in the order that a file gave them. */
#ifndef FABRIC_GUID_LIST_H
#define FABRIC_GUID_LIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct guid_list {
	uint64_t *guids;
	size_t count;
};

void guid_list_sort(struct guid_list *list);
/* The list must be sorted. */
bool guid_list_has(const struct guid_list *list, uint64_t guid);

#endif
