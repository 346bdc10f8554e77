/* Things that happen to a fabric, and the routing that follows, for property tests. */
#ifndef TESTS_SUPPORT_MISHAP_H
#define TESTS_SUPPORT_MISHAP_H

#include "base/rng.h"
#include "routing/routing.h"

enum mishap { CABLE_CUT, SWITCH_LOST, HOST_LOST, SWITCH_DRAINED, MISHAP_KINDS };

/* A copy with the same indices. It is unchanged if there is no cable of the kind needed. */
struct topology *mishap_apply(const struct topology *topology, enum mishap mishap, struct rng *rng);

/* A random engine and number of VLs, on one thread. */
struct routing_options mishap_options(struct rng *rng);

struct routing_result mishap_route(const struct topology *topology,
				   const struct routing_options *options,
				   const struct tables *previous, enum routing_goal goal);

/* 0 if a switch's route to a LID arrives; otherwise as tables_walk(). */
int route_fate(const struct tables *tables, uint32_t switch_index, unsigned int lid);

#define REQUIRE(seed, condition)                                   \
	do {                                                       \
		if (!(condition))                                  \
			fail_msg("seed %u: %s", seed, #condition); \
	} while (0)

#endif
