/*
 * Keeps the routes to hosts behind a node that does not answer SMPs but goes on forwarding. A new
 * master sees neither that node nor those hosts. It does find *hidden LIDs*: no known port has
 * them, and their entries lead to a *hidden exit*, an Active port with no known peer. Those routes
 * are left as they are, so that the hosts keep working.
 */
#ifndef SM_PLAN_HIDDEN_ROUTES_H
#define SM_PLAN_HIDDEN_ROUTES_H

#include "sm/model/subnet.h"

/* By LID: whether a captured switch sends it out of a hidden exit. NULL for none. To be freed. */
bool *hidden_lids_find(const struct subnet *subnet);
/* Raises the top LID of a topology, so that its tables have columns for those. NULL is allowed. */
void hidden_lids_make_room(const bool *hidden, struct topology *topology);

enum exit_kind {
	EXIT_ORDINARY,
	EXIT_IDLE, /* its link to a switch is still to be activated */
	EXIT_OPEN, /* it may carry packets to a node that the topology does not have */
};

/*
 * The goal, with what the switches hold for the hidden LIDs that no port has. NULL if there are
 * none, or if new routes might close a credit loop with them, whatever the hidden nodes forward.
 * exit_kinds is by port index. Clears the other LIDs in hidden.
 */
struct tables *hidden_routes_keep(bool *hidden, const struct tables *held,
				  const struct tables *goal, const uint8_t *exit_kinds);

/*
 * Whether such a loop might close while each switch holds either of two tables. An order of writes
 * cannot rule that out, since it does not know the turns inside hidden nodes.
 */
bool hidden_routes_may_loop_between(const struct tables *held, const struct tables *before,
				    const struct tables *after, const uint8_t *exit_kinds);

struct open_exits {
	const uint8_t *kinds; /* enum exit_kind, by port index */
	const bool *frozen;   /* by switch index */
	const struct tables *held;
};

/*
 * Empties the entries that lead to an open exit, directly or past frozen switches, since an order
 * of writes cannot see where packets go from there. The LIDs marked in kept, if given, stay.
 */
void hidden_routes_withdraw(const struct open_exits *exits, const bool *kept,
			    struct tables *tables);

#endif
