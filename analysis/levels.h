/* A fabric's switches by level, for pictures and schedulers. Drained cables count like others. */
#ifndef ANALYSIS_LEVELS_H
#define ANALYSIS_LEVELS_H

#include "routing/engine.h"

enum { MAX_LEVELS = 8 };

struct levels {
	bool is_tree; /* otherwise there is one level */
	unsigned int count;
	uint8_t *of_switch; /* 0 for the leaves */
	/*
	 * blocks[level][switch] is shared by the switches that can reach each other without rising
	 * above that level: blocks[1] tells the pods of a three-level tree apart. At the top level,
	 * sideways cables count too. A block is known by the index of its first switch by name.
	 */
	uint32_t *blocks[MAX_LEVELS];
	uint32_t *order; /* the switches, level by level, with those of a block together */
};

void levels_find(struct levels *levels, const struct topology *topology,
		 const struct routing_options *options);
void levels_clear(struct levels *levels);

#endif
