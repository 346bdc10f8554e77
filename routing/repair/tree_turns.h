/*
 * Reserves the turns of all routes that go up a tree and then down. Only some are in use at a time,
 * but a later repair may need any of them, so no detour may take a turn that would rule one out.
 */
#ifndef ROUTING_REPAIR_TREE_TURNS_H
#define ROUTING_REPAIR_TREE_TURNS_H

#include "routing/engine.h"
#include "routing/turns/acyclic_turn_set.h"

/* By switch, its distance from the top. Allocated; NULL if the fabric is no tree. */
uint16_t *tree_depths_find(const struct routing_input *in);

/*
 * Adds them to a set for one VL, as far as that closes no cycle, and returns whether all fit.
 * depths may be NULL.
 */
bool tree_turns_admit(struct acyclic_turn_set *turn_set, const uint16_t *depths);
/* The same for a plain set. */
bool tree_turns_reserve(struct turns *turns, const uint16_t *depths);

/*
 * A quick sign that routes leave room for multicast: all these turns fit beside theirs, and some
 * top switch leads down to every switch with hosts. False if depths is NULL.
 */
bool tree_turns_suit_multicast(const struct turns *in_use, const uint16_t *depths);

#endif
