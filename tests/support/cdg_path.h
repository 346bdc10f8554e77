/* Whole paths in a channel dependency graph, for tests that look for credit loops themselves. */
#ifndef TESTS_SUPPORT_CDG_PATH_H
#define TESTS_SUPPORT_CDG_PATH_H

#include "routing/graph/cdg.h"

/* Adds a dependency from each channel to the next. It stops at one that would close a cycle. */
static inline bool cdg_try_add_path(struct cdg *cdg, const uint32_t *channels, unsigned int length)
{
	for (unsigned int hop = 1; hop < length; hop++)
		if (!cdg_try_add(cdg, channels[hop - 1], channels[hop]))
			return false;
	return true;
}

#endif
