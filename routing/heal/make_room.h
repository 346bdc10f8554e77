/*
 * Repairs leave detours behind, mostly on routes to switches. Their turns can close a credit loop
 * with those of better routes to hosts, and so keep these out for good. This routes such detours
 * anew.
 */
#ifndef ROUTING_HEAL_MAKE_ROOM_H
#define ROUTING_HEAL_MAKE_ROOM_H

#include "routing/graph/wiring.h"

/*
 * A copy of sound tables without a VL plan, whose turns fit beside those that hosts take in the
 * fresh tables, as far as ways were found. depths is as for tree_turns_reserve().
 */
struct tables *make_room_for_fresh(const struct wiring *wiring, const struct tables *tables,
				   const struct tables *fresh, const uint16_t *depths);

#endif
