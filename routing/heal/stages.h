/*
 * A way from any sound tables to any others that never invalidates an entry, through stages that
 * are sound tables themselves. It exists on one VL whenever both leave room for a multicast tree.
 */
#ifndef ROUTING_HEAL_STAGES_H
#define ROUTING_HEAL_STAGES_H

#include "routing/engine.h"
#include "routing/graph/wiring.h"

enum { MOST_STAGES = 24 };

/* Tables to write one after the other. The packets of each must be gone before the next but one. */
struct stages {
	struct tables *tables[MOST_STAGES]; /* owned */
	unsigned int count;
};

/*
 * From the input's previous tables to a goal with the same SLs, which is the last stage. There are
 * none if no way was found. The wiring is that of the usable topology.
 */
struct stages stages_find(const struct routing_input *in, const struct wiring *wiring,
			  const struct tables *goal);
/* Takes the first one out, for the caller. NULL if there is none. */
struct tables *stages_take_first(struct stages *stages);
void stages_clear(struct stages *stages);

#endif
