/*
 * Routes for SHARP. Its trees join the aggregation nodes of adjacent switches, and each such pair
 * must reach each other over one cable in both directions, for as long as that cable works.
 * Engines, repair and healing know nothing of this: their tables are corrected here afterwards.
 */
#ifndef ROUTING_AGGREGATION_SHARED_CABLES_H
#define ROUTING_AGGREGATION_SHARED_CABLES_H

#include "routing/repair/state.h"

/*
 * Takes sound tables, and returns corrected ones, or NULL if it changed nothing. Pairs keep the
 * cables that they have in installed, which may be NULL. A pair is left as it is if each of its
 * cables would close a credit loop. state is as in struct routing_request, but not optional.
 */
const struct tables *shared_cables_apply(const struct tables *tables,
					 const struct tables *installed,
					 const struct routing_options *options,
					 struct routing_state **state);

/* Counts the pairs that do not share a cable, and gives the switch index of one of them. */
size_t shared_cables_count_missing(const struct tables *tables, uint32_t *example);

#endif
