/*
 * An order of the lanes in which every turn of a set leads forward, kept while the set grows. A new
 * turn that leads forward closes no cycle. For any other, only the lanes between its ends are
 * searched.
 */
#ifndef ROUTING_TURNS_LANE_ORDER_H
#define ROUTING_TURNS_LANE_ORDER_H

#include "routing/turns/turns.h"

struct lane_order;

/* NULL if the turns have a cycle. They are borrowed, and some may be taken out later. */
struct lane_order *lane_order_create(const struct turns *turns);
/* NULL is allowed. */
void lane_order_destroy(struct lane_order *order);

/*
 * Moves lanes so that one more turn leads forward, unless it would close a cycle. The caller may
 * then add it to the set.
 */
bool lane_order_make_room(struct lane_order *order, struct turn turn);

#endif
