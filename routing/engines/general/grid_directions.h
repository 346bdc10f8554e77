/*
 * Tells which way each link of a grid points, from the cabling alone: port numbers and names play
 * no part. It rests on the squares of the grid, whose opposite sides point the same way and whose
 * adjacent sides lie in different dimensions, so missing cables and switches do little harm.
 *
 * A ring of four is itself a square, and counts as two dimensions of length two.
 */
#ifndef ROUTING_ENGINES_GENERAL_GRID_DIRECTIONS_H
#define ROUTING_ENGINES_GENERAL_GRID_DIRECTIONS_H

#include "routing/graph/graph.h"

/* As many as the largest hypercube has. A direction is 2 * dimension, plus 1 for backward. */
enum { GRID_MAX_DIMENSIONS = 14, NO_DIRECTION = 255 };

/*
 * For a graph of bundles. Fills directions by link, with NO_DIRECTION where the squares do not
 * tell, and gives the number of dimensions. If they contradict each other it gives -ENOTSUP, and
 * the switch where they do.
 */
int grid_directions_survey(const struct graph *graph, uint8_t *directions, uint32_t *misfit);

#endif
