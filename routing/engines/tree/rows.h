/*
 * Turns allowed paths and down paths into tables, a switch at a time. Going up, a switch heads for
 * the top of the LID's down path, so most entries are one look-up in a small table. Only those that
 * a missing cable, a bundle or a short cut makes special are then chosen one by one.
 */
#ifndef ROUTING_ENGINES_TREE_ROWS_H
#define ROUTING_ENGINES_TREE_ROWS_H

#include "routing/engines/tree/allowed.h"
#include "routing/engines/tree/down_paths.h"

/* Writes every entry. Returns whether all traffic between hosts could follow the down paths. */
bool rows_fill(const struct hierarchy *hierarchy, const struct allowed *allowed,
	       const struct down_paths *down_paths, int threads, struct tables *out);

#endif
