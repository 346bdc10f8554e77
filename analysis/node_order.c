#include "analysis/node_order.h"

#include <string.h>

#include "base/alloc.h"

static int compare_names(const void *left, const void *right, void *nodes)
{
	const struct node *a = (struct node *)nodes + *(const uint32_t *)left;
	const struct node *b = (struct node *)nodes + *(const uint32_t *)right;
	int order = strverscmp(a->description, b->description);

	if ((a->type == NODE_SWITCH) != (b->type == NODE_SWITCH))
		return a->type == NODE_SWITCH ? -1 : 1;
	return order ? order : COMPARE(a->guid, b->guid);
}

uint32_t *nodes_by_name(const struct topology *topology)
{
	uint32_t *order = xcalloc(topology->node_count, sizeof(*order));

	for (uint32_t i = 0; i < topology->node_count; i++)
		order[i] = i;
	qsort_r(order, topology->node_count, sizeof(*order), compare_names, topology->nodes);
	return order;
}
