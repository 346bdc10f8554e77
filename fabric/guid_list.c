#include "fabric/guid_list.h"

#include "base/alloc.h"

static int compare_guids(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void guid_list_sort(struct guid_list *list)
{
	if (list->count)
		qsort(list->guids, list->count, sizeof(*list->guids), compare_guids);
}

bool guid_list_has(const struct guid_list *list, uint64_t guid)
{
	return list->count &&
	       bsearch(&guid, list->guids, list->count, sizeof(*list->guids), compare_guids);
}
