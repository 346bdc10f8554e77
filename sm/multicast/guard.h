/*
 * Keeps the multicast tables and the unicast routes from forming a credit loop together, while
 * either of them changes.
 *
 * The guard knows all turns that routes may take at present. A multicast table gets a link to
 * another switch only if that closes no cycle with those turns and with all that the multicast
 * tables may hold. Before a plan lets routes take other turns, the links that would close a cycle
 * with them are *pruned*: taken out of the tables, until they fit again or their tree has moved.
 */
#ifndef SM_MULTICAST_GUARD_H
#define SM_MULTICAST_GUARD_H

#include "sm/model/subnet.h"

struct guard;
struct route_turns;

/* on_room is called when links that were held back may fit. It must not call the guard. */
struct guard *guard_create(struct subnet *subnet, void (*on_room)(void *context), void *context);
void guard_destroy(struct guard *guard);
void guard_forget(struct guard *guard);

/*
 * For a plan that starts. If cables are in use that the present turns know nothing of, no link is
 * added until a change is done or other turns are offered, even if this plan is given up.
 */
void guard_expect_change(struct guard *guard);
/*
 * For a plan: it has the tables read, then pruned, and then ends the change. No link is added
 * meanwhile. The first call is false, and nothing is to be done, while loops are tolerated.
 */
bool guard_begin_change(struct guard *guard, struct route_turns *coming);
bool guard_needs_reading(const struct guard *guard, const struct device *device);
/* By switch index of the coming turns, is_fixed marks the switches that cannot be written. */
void guard_choose_pruning(struct guard *guard, const bool *is_fixed);
bool guard_needs_pruning(const struct guard *guard, const struct device *device);
/* Unless it is done, routes keep the turns that they had. */
void guard_end_change(struct guard *guard, bool is_done);

/*
 * The switches hold exactly these tables, and no write of a route is under way. They are final
 * unless the plan is only pausing.
 */
void guard_note_rest(struct guard *guard, const struct tables *tables, bool are_final);
/* Whether links were pruned since then. */
bool guard_has_pruned(const struct guard *guard);
/*
 * Offers the turns for which trees were grown, which replace a plan's if the routes rest at those
 * tables. If final routes leave no room for a tree, loops are tolerated so that groups still work.
 */
void guard_offer_turns(struct guard *guard, const struct tables *tables, struct route_turns *turns,
		       bool have_room);
bool guard_tolerates_loops(const struct guard *guard);

/* For the sessions: how many blocks of a switch, with all their positions, a change concerns. */
unsigned int guard_block_count(const struct guard *guard, const struct device *device);
/* Takes the links that are to be pruned, and new ones that do not fit, out of a block's data. */
void guard_filter(struct guard *guard, struct block_ref block, const uint8_t *held, uint8_t *data);
void guard_note_reply(struct guard *guard, const struct block_reply *reply);
/* Before links are added: frees the room of those that have gone. */
void guard_refresh(struct guard *guard);

#endif
