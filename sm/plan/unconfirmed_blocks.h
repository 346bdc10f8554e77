/*
 * A switch that has not answered a Set may hold its old block or the new one, and goes on
 * forwarding. A transition knows one table for each switch, so routes must keep out of such blocks.
 */
#ifndef SM_PLAN_UNCONFIRMED_BLOCKS_H
#define SM_PLAN_UNCONFIRMED_BLOCKS_H

#include "routing/transition/transition.h"
#include "sm/model/subnet.h"

struct unconfirmed_blocks;

/*
 * Those of the frozen switches that carry traffic, or NULL if there are none. To be freed. Where
 * one of an entry's two values covers the risks of the other, held is given that one. For the
 * other entries, in_doubt is given the value that was sent.
 */
struct unconfirmed_blocks *unconfirmed_blocks_capture(const struct subnet *subnet,
						      struct tables *held, const bool *frozen,
						      struct transition_step *in_doubt);

/*
 * Of the entries that are to change, empties those that lead into an unconfirmed block, in either
 * table. Any thread may do it.
 */
void unconfirmed_blocks_keep_out(const struct unconfirmed_blocks *unconfirmed, const bool *frozen,
				 struct tables *held, struct tables *target);

#endif
