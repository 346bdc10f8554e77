/* Trees that span the switches, grown so that flooding them closes no credit loop. */
#ifndef ROUTING_MULTICAST_SPANNING_H
#define ROUTING_MULTICAST_SPANNING_H

#include "routing/multicast/multicast.h"
#include "routing/turns/route_turns.h"

/* A switch in a tree. Each part of a split fabric has a root of its own. */
struct spanning_place {
	uint32_t uplink; /* the slot towards the root; NO_INDEX at the root */
	uint32_t depth;
};

struct multicast_router {
	struct wiring *wiring;	    /* of the usable topology, to which it holds a reference */
	struct route_turns *routes; /* on all cables */
	struct spanning_place *trees[MULTICAST_ROOTS]; /* each by switch */
	struct turns *turns[MULTICAST_ROOTS];	       /* those that packets on each tree take */
	size_t tree_count; /* MULTICAST_ROOTS, or 1 in multicast_reserve_turns() */
	bool deadlock_free, has_plan;
};

#endif
