/*
 * Keeps changing routes out of forwarding table blocks whose contents are unknown. A switch that
 * has not answered a Set may hold the old block or the new one, and goes on forwarding, whereas a
 * transition assumes one table for each switch.
 */
#ifndef SM_PLAN_UNCONFIRMED_BLOCKS_H
#define SM_PLAN_UNCONFIRMED_BLOCKS_H

#include "routing/transition/transition.h"
#include "sm/model/subnet.h"

struct unconfirmed_blocks;

/*
 * Finds the unconfirmed blocks of the frozen switches that carry traffic. The caller frees the
 * result, which is NULL if there are none. Where an unanswered Set replaces an entry that led to no
 * switch, held gets the value that was sent. The Set's other changes are added to in_doubt.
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
