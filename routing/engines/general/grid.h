/*
 * Coordinates for the switches of a mesh, torus or hypercube, inferred from the cables. The origin
 * of each ring and the order of the dimensions follow GUIDs, so a cut cable changes neither.
 */
#ifndef ROUTING_ENGINES_GENERAL_GRID_H
#define ROUTING_ENGINES_GENERAL_GRID_H

#include "routing/engines/general/grid_directions.h"

struct grid_axis {
	int length;
	bool wraps;
};

struct grid_point {
	int16_t at[GRID_MAX_DIMENSIONS]; /* from 0 */
};

struct grid {
	unsigned int dimensions;
	struct grid_axis axes[GRID_MAX_DIMENSIONS];
	struct grid_point *points; /* by switch */
	uint8_t *directions;	   /* by link */
};

/* For a graph of bundles. -ENOTSUP if it is no grid; then there is nothing to clear. */
int grid_infer(struct grid *grid, const struct graph *graph, struct error *why);
void grid_clear(struct grid *grid);

/* Such as "a 6x6x6 torus". */
void grid_describe(const struct grid *grid, struct error *description);

#endif
