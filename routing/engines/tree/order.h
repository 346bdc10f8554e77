/*
 * Orders all switches for the up/down rule: a route may go to earlier switches and then to later
 * ones, but not back to an earlier one. Such routes are free of credit loops.
 *
 * Sorting by height would leave two tops with no legal route between them. So only one top comes
 * first. Each other top comes after one switch below it, its anchor, and before the others below
 * it. Tops then reach each other through an anchor. Every route up the hierarchy and down again is
 * still legal, unless it joins two parents of an anchor.
 */
#ifndef ROUTING_ENGINES_TREE_ORDER_H
#define ROUTING_ENGINES_TREE_ORDER_H

#include "routing/engines/tree/hierarchy.h"

/* Every switch but the first of its component has an earlier neighbour. Allocated. */
uint32_t *order_switches(const struct hierarchy *hierarchy);

#endif
