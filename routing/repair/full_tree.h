/*
 * The routes that a tree will have once every free port of its leaves has a host. A host that takes
 * its port's routes from here needs no others later, in whatever order the rest boot.
 */
#ifndef ROUTING_REPAIR_FULL_TREE_H
#define ROUTING_REPAIR_FULL_TREE_H

#include "routing/engine.h"
#include "routing/graph/wiring.h"

struct full_tree {
	/* With the fabric's switch indices. NULL if it is no tree, or has too few free ports. */
	struct tables *tables;
	uint16_t *lids;	 /* by slot: the first LID that stands for a host there, or 0 */
	uint32_t places; /* how many slots have one */
	uint8_t lmc;
	float peak; /* the highest weighted load */
};

struct full_tree *full_tree_create(const struct wiring *wiring, const struct routing_input *in,
				   uint8_t lmc);
/* NULL is allowed. */
void full_tree_destroy(struct full_tree *tree);

#endif
