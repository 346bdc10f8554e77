/* The look back at the end of a round: what is up, what is to be tried again, what is wrong. */
#ifndef SM_ROUND_REVIEW_H
#define SM_ROUND_REVIEW_H

#include "sm/election/mastership.h"
#include "sm/phases/phase.h"
#include "sm/policy/pkey_policy.h"
#include "sm/round/planner.h"
#include "sm/round/problems.h"

struct review {
	unsigned int ports_not_active;
	bool in_service; /* nothing on the devices stands in the way of traffic */
	bool unfinished; /* another round may do better */
};

/* Also flags what the next round is to try again. */
struct review review_devices(struct subnet *subnet, const struct intent *intent,
			     struct problems *problems);

/* Until a Set has gone unanswered, such a port may only have a protection level and no key. */
void review_locks(const struct subnet *subnet, bool has_written, struct problems *problems);
void review_routes(const struct route_facts *facts, bool reached, const struct cable_list *damped,
		   const struct topology *topology, struct problems *problems);
void review_peers(struct subnet *subnet, const struct mastership *mastership,
		  struct problems *problems);
/* held: this master keeps to its predecessor's limits. Otherwise it is a standby. */
void review_policy(struct subnet *subnet, const struct pkey_difference *difference, bool held,
		   struct problems *problems);

#endif
