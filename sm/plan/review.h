/* The review at the end of a round: what is up, what is to be tried again, and what is wrong. */
#ifndef SM_PLAN_REVIEW_H
#define SM_PLAN_REVIEW_H

#include "sm/access/sessions.h"
#include "sm/attributes/intent.h"
#include "sm/election/mastership.h"
#include "sm/plan/link_damping.h"
#include "sm/plan/problems.h"
#include "sm/plan/routes.h"

struct review {
	unsigned int ports_not_active;
	bool in_service;      /* nothing on the devices stands in the way of traffic */
	bool unfinished;      /* a later round may do better */
	bool needs_round;     /* routes are to avoid something, or can return to it */
	bool is_settling;     /* sessions are still at work, and will ask for a round */
	bool request_is_open; /* some of that work is for an operator's request */
};

/* Looks at the listed devices, and takes those that are as wanted off the list. */
struct review review_devices(struct subnet *subnet, const struct sessions *sessions,
			     const struct intent *intent, bool was_cut_short,
			     struct problems *problems);

/* Reports the ports with an unknown M_Key. Before any Set it only warns: their key may be 0. */
void review_locks(const struct subnet *subnet, bool has_written, struct problems *problems);
void review_routes(const struct route_facts *facts, const struct cable_list *damped,
		   const struct topology *topology, struct problems *problems);
void review_peers(struct subnet *subnet, const struct mastership *mastership,
		  const struct lock *lock, struct problems *problems);
/* Reports how the partitions here differ from the master's or, on a master, from the last one's. */
void review_policy(struct subnet *subnet, const struct pkey_difference *difference, bool is_master,
		   struct problems *problems);

#endif
