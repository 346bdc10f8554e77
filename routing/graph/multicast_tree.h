/* The switches and ports over which one multicast group's packets are flooded. */
#ifndef ROUTING_GRAPH_MULTICAST_TREE_H
#define ROUTING_GRAPH_MULTICAST_TREE_H

#include <stddef.h>

#include "routing/graph/branch.h"

/* Starts zeroed but for mlid and sl. Its switch indices are those of one topology. */
struct multicast_tree {
	uint16_t mlid; /* picks the spanning tree, so that groups spread over the roots */
	uint8_t sl;
	struct multicast_branch *branches; /* sorted by switch */
	size_t count, capacity;
	uint32_t top; /* the switch nearest the root, if there are branches */
};

/* The place of the first branch that is not before a switch. */
static inline size_t multicast_tree_seek(const struct multicast_tree *tree, uint32_t switch_index)
{
	size_t low = 0, high = tree->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (tree->branches[middle].switch_index < switch_index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* NULL if the tree does not touch that switch. */
static inline const struct multicast_branch *multicast_tree_find(const struct multicast_tree *tree,
								 uint32_t switch_index)
{
	size_t place = multicast_tree_seek(tree, switch_index);

	if (place == tree->count || tree->branches[place].switch_index != switch_index)
		return NULL;
	return &tree->branches[place];
}

#endif
