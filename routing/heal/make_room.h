/*
 * Repairs leave detours behind. Their turns can close a credit loop with those of better routes,
 * and so keep these out for good. This moves the routes that are in the way.
 */
#ifndef ROUTING_HEAL_MAKE_ROOM_H
#define ROUTING_HEAL_MAKE_ROOM_H

#include "routing/turns/turns.h"

/* A spanning tree whose turns fit beside those of the present routes, and are among the wanted. */
struct escape_tree {
	const uint32_t *uplinks; /* by switch: the slot toward the root, or NO_INDEX at a root */
	const struct turns *turns;
};

/*
 * A copy of sound tables whose turns close no cycle with the wanted ones, which have none. Nor do
 * they close one with the turns of the original, unless those have one already, so that the copy
 * can be written without a pause.
 *
 * With the optional tree this always succeeds. Without it, a LID for which no way is found keeps
 * its routes.
 */
struct tables *make_room(const struct tables *tables, const struct turns *wanted,
			 const struct escape_tree *escape);

#endif
