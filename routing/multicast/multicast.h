/*
 * Multicast trees that cannot deadlock with the unicast routes, nor with each other.
 *
 * A multicast_router holds a few trees that span the fabric, and whose turns close no credit loop
 * with the unicast ones. A group's tree is the part of one of them that joins its members. So a
 * join costs a walk towards the root, and no member's join or leave moves another's branch.
 */
#ifndef ROUTING_MULTICAST_MULTICAST_H
#define ROUTING_MULTICAST_MULTICAST_H

#include "fabric/tables.h"
#include "routing/graph/multicast_tree.h"

/* The number of spanning trees. Consecutive MLIDs use them in turn. */
enum { MULTICAST_ROOTS = 4 };

struct multicast_router;
struct route_turns;
struct turns;

/*
 * Costs about as much as verifying the tables; any thread may do it. The
 * roots and branches of previous, which is optional, stay where they still can. The result is
 * immutable.
 */
struct multicast_router *multicast_router_create(const struct tables *tables,
						 const struct multicast_router *previous);
/*
 * The same for a new master, which keeps the cables of the trees that it finds, where they are
 * safe. installed has a branch for each switch, for one spanning tree after the other.
 */
struct multicast_router *multicast_router_adopt(const struct tables *tables,
						const struct multicast_branch *installed);
/* NULL is allowed. */
void multicast_router_destroy(struct multicast_router *router);
/* The turns of the unicast routes that it was made for; borrowed. */
struct route_turns *multicast_router_routes(const struct multicast_router *router);
/* False if the unicast routes leave room for no tree. Trees still reach every member then. */
bool multicast_router_is_deadlock_free(const struct multicast_router *router);

/*
 * Whether the routes leave room for a safe tree. If so, it adds that tree's turns to turns, so that
 * changes of the routes can keep the room. turns may be NULL, and must otherwise be for the same
 * switches and VL plan.
 */
bool multicast_reserve_turns(struct turns *turns, const struct tables *tables);

/*
 * Extends a tree that this router made to one more end port, by port index. False, with no change,
 * if no switch connects it to the other members.
 */
bool multicast_tree_add(struct multicast_tree *tree, const struct multicast_router *router,
			uint32_t member);
/* Replaces the branches: after a member left, or for a new router. */
void multicast_tree_build(struct multicast_tree *tree, const struct multicast_router *router,
			  const uint32_t *members, size_t member_count);
/* Frees the branches; mlid and sl stay. */
void multicast_tree_clear(struct multicast_tree *tree);

/* The SL that a group must use for the trees to be safe, given the one that QoS asks for. */
static inline uint8_t multicast_sl(const struct tables *tables, uint8_t qos_sl)
{
	return tables->vl_plan ? vl_plan_first_sl(tables->vl_plan, qos_sl) : qos_sl;
}

#endif
