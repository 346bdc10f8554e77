/*
 * One order of all switches, under which routes that never go from a later switch to an earlier
 * one after doing the opposite are free of credit loops: the up/down rule.
 *
 * Sorting by height would leave two tops with no legal route between them. So only one top comes
 * first. Each other top follows one switch below it, an anchor, and precedes the rest. A route
 * through an anchor is then legal, and so is still every route up the hierarchy and down again,
 * unless it joins two parents of an anchor.
 */
#ifndef ROUTING_ENGINES_TREE_ORDER_H
#define ROUTING_ENGINES_TREE_ORDER_H

#include "routing/engines/tree/hierarchy.h"

/* Every switch but the first of its component has an earlier neighbour. Allocated. */
uint32_t *order_switches(const struct hierarchy *hierarchy);

#endif
