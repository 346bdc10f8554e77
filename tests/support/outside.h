/* What an operator sees of a rig: which hosts have routes to each other, and what status says. */
#ifndef TESTS_SUPPORT_OUTSIDE_H
#define TESTS_SUPPORT_OUTSIDE_H

#include "tests/support/rig.h"

/* The promise for a repair, with the default transaction_timeout. */
#define REPAIR_LIMIT_US (SECONDS(1) + MILLISECONDS(200))

/* Whether the switches carry a packet from one end port to another, whatever their partitions. */
bool outside_has_route(const struct rig *rig, uint32_t source, uint32_t target);
/*
 * Runs until all hosts that are connected to the end port from have routes to each other. Excused
 * hosts and switches count as absent. Gives the time that this took, to within 5 ms, or UINT64_MAX
 * with a pair that has no route in why.
 */
uint64_t outside_await_routes(struct rig *rig, uint32_t from, uint64_t limit_us, struct error *why);
/* The same from manager 0's port, within REPAIR_LIMIT_US, or the test fails. */
void outside_assert_repaired(struct rig *rig);
/* How many hosts' routes leave a switch by a port. */
unsigned int outside_routes_out_of(const struct rig *rig, uint32_t port);

/* How many of a manager's problems are of a kind, and have a name in their text. NULL is any. */
unsigned int outside_problems(const struct rig *rig, unsigned int which, const char *kind,
			      const char *name);

#endif
