/* Maximum-weight bipartite matching, for a crossbar. */
#ifndef TRAFFIC_MATCHING_H
#define TRAFFIC_MATCHING_H

#include <stdint.h>

enum { MATCHING_MAX_SIZE = 255 };

/*
 * Gives each row a column of its own, so that the sum of weights[row * columns + column] is the
 * greatest. There may not be more rows than columns.
 */
void crossbar_match(const uint32_t *weights, unsigned int rows, unsigned int columns,
		    unsigned int *column_of_row);

#endif
