/*
 * Turns allowed paths and trunks into tables, a switch at a time. Going up, a switch heads for the
 * top of the LID's trunk, so most entries are one look-up in a small table. Only those that a
 * missing cable, a bundle or a short cut makes special are then chosen one by one.
 */
#ifndef ROUTING_ENGINES_TREE_ROWS_H
#define ROUTING_ENGINES_TREE_ROWS_H

#include "routing/engines/tree/allowed.h"
#include "routing/engines/tree/trunks.h"

/* Writes every entry. Returns whether all traffic between hosts could follow the trunks. */
bool rows_fill(const struct hierarchy *hierarchy, const struct allowed *allowed,
	       const struct trunks *trunks, int threads, struct tables *out);

#endif
