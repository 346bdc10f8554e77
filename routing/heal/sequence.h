/*
 * Finds sound interim tables that lead from any sound tables to any others without invalidating an
 * entry. On one VL they exist whenever both ends leave room for a multicast tree.
 */
#ifndef ROUTING_HEAL_SEQUENCE_H
#define ROUTING_HEAL_SEQUENCE_H

#include "routing/engine.h"
#include "routing/graph/wiring.h"

enum { LONGEST_SEQUENCE = 48 };

/* Tables to write one after the other, with a wait for queued packets between any two. */
struct table_sequence {
	struct tables *tables[LONGEST_SEQUENCE]; /* owned */
	unsigned int count;
};

/*
 * From the input's previous tables to a goal with the same SLs, which comes last. It is
 * empty if no way was found. The wiring is that of the usable topology.
 */
struct table_sequence sequence_find(const struct routing_input *in, const struct wiring *wiring,
				    const struct tables *goal);
/* Takes the first one out, for the caller. NULL if there is none. */
struct tables *sequence_take_first(struct table_sequence *sequence);
void sequence_clear(struct table_sequence *sequence);

#endif
