/*
 * Dimension-order routes on a grid: a packet corrects one coordinate after another. If a ring has a
 * gap, packets go round it the other way. If that is blocked too, the last switch before the
 * obstacle sends them into another dimension. Only such detours turn back to an earlier dimension,
 * so only they can close a credit loop.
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

/*
 * On which side detours pass an obstacle. The nearer side gives the shortest paths, but then both
 * sides are in use, which may close a credit loop around the obstacle.
 */
enum detour_side { DETOUR_NEARER_SIDE, DETOUR_FORWARD, DETOUR_BACKWARD, DETOUR_SIDES };

/* Builds every tree, and tells whether any took a detour. Fails only with -ECANCELED. */
int dimension_order_route(struct tree_set *tree_set, const struct grid *grid, enum ring_rule rule,
			  enum detour_side side, bool *detoured);

/*
 * Whether the shorter way between two coordinates crosses a ring's dateline, which lies between the
 * last coordinate and 0. Where both ways are equally long, half of the pairs cross it. Swapping
 * from and to does not change the answer.
 */
static inline bool crosses_dateline(const struct grid_axis *axis, int from, int to)
{
	int twice_apart = 2 * (from < to ? to - from : from - to);

	return axis->wraps && (twice_apart > axis->length ||
			       (twice_apart == axis->length && (from < to ? from : to) % 2));
}

#endif
