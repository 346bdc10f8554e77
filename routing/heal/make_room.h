/*
 * Moves the routes that are in the way of better ones. Repairs leave detours behind, whose turns
 * can close a credit loop with those of better routes and so keep them out for good.
 */
#ifndef ROUTING_HEAL_MAKE_ROOM_H
#define ROUTING_HEAL_MAKE_ROOM_H

#include "routing/turns/turns.h"

/*
 * A spanning tree that any route can fall back on. Its turns are among the wanted ones, and close
 * no cycle with those of the present routes.
 */
struct escape_tree {
	const uint32_t *uplinks; /* by switch: the slot toward the root, or NO_INDEX at a root */
	const struct turns *turns;
};

/*
 * Returns a copy of sound tables whose turns close no cycle with the wanted turns, which must have
 * no cycle themselves. The copy also closes no new cycle with the original, so it can be written
 * without invalidating entries.
 *
 * With the optional escape tree this always succeeds. Without it, a LID for which no path is found
 * keeps its routes.
 */
struct tables *make_room(const struct tables *tables, const struct turns *wanted,
			 const struct escape_tree *escape);

#endif
