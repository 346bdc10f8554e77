/*
 * Trees that correct one coordinate after another. A ring with a gap is travelled the way that
 * is left. Where that does not help, the last switch before the obstacle steps aside: only such
 * detours turn back to an earlier dimension, and only they can close a credit loop.
 */
#ifndef ROUTING_ENGINES_GENERAL_DIMENSION_ORDER_H
#define ROUTING_ENGINES_GENERAL_DIMENSION_ORDER_H

#include "routing/engines/general/grid.h"
#include "routing/engines/general/tree_set.h"

enum ring_rule {
	/* The shorter way round, which needs a second VL for paths that cross the dateline. */
	RINGS_WITH_DATELINE,
	/* Never through the ring's switch at coordinate 0, which is safe on one VL. */
	RINGS_OPENED,
};

/* Detours on both sides of an obstacle are the shortest, and may close a loop around it. */
enum detour_side { DETOUR_NEARER_SIDE, DETOUR_FORWARD, DETOUR_BACKWARD, DETOUR_SIDES };

/* Builds every tree, and tells whether any took a detour. Fails only with -ECANCELED. */
int dimension_order_route(struct tree_set *tree_set, const struct grid *grid, enum ring_rule rule,
			  enum detour_side side, bool *detoured);

/*
 * Whether the shorter way between two coordinates leads from the last to 0, or back. Half of the
 * ties do. The answer is the same both ways.
 */
static inline bool crosses_dateline(const struct grid_axis *axis, int from, int to)
{
	int twice_apart = 2 * (from < to ? to - from : from - to);

	return axis->wraps && (twice_apart > axis->length ||
			       (twice_apart == axis->length && (from < to ? from : to) % 2));
}

#endif
