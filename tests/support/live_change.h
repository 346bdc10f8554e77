/* Changes of live partitions in a rig, made as the socket and the REST API make them. */
#ifndef TESTS_SUPPORT_LIVE_CHANGE_H
#define TESTS_SUPPORT_LIVE_CHANGE_H

#include "tests/support/rig.h"

enum { FIRST_LIVE_PKEY = 0x100 };

struct live_change {
	unsigned int tenant; /* its P_Key is FIRST_LIVE_PKEY + tenant */
	uint64_t hosts;	     /* a bit for each position of rig_host() */
	bool removes, is_limited, index0;
	bool lacks_ipoib;
	const char *summary; /* optional */
};

/* Fails if that manager turns it down at once. Otherwise the ticket tells the outcome. */
int live_change_submit(struct rig *rig, unsigned int which, struct live_change change,
		       struct change_ticket *ticket);
/* Runs until the ticket has its result, and gives that. */
int live_change_await(struct rig *rig, struct change_ticket *ticket);
/* Submits the change, and awaits its result. */
int live_change_make(struct rig *rig, unsigned int which, struct live_change change);

/* The tenant's key that a port of the lab holds, with its membership bit; or 0. */
uint16_t live_key_held(const struct rig *rig, uint32_t port, unsigned int tenant);

#endif
