/*
 * The operator's orders to take hardware out of use and back. Each is checked against the view,
 * stored and told as an event. The next round carries it out.
 */
#ifndef SM_CONTROL_MAINTENANCE_H
#define SM_CONTROL_MAINTENANCE_H

#include "sm/manager.h"

struct maintenance_order {
	struct event_place place; /* either end of a cable or, with port 0, a switch */
	const char *reason;	  /* optional */
	uint64_t time_us;	  /* since 1970 */
};

/* Whether place is something that can be drained. topology may be NULL. */
int maintenance_check_drain(const struct topology *topology, struct event_place place,
			    struct error *error);
int maintenance_drain(struct manager *manager, const struct maintenance_order *order,
		      struct error *error);
int maintenance_undrain(struct manager *manager, const struct maintenance_order *order,
			struct error *error);

/* A host's port stands for the switch port that it is cabled to. */
int maintenance_disable(struct manager *manager, const struct maintenance_order *order,
			struct error *error);
int maintenance_enable(struct manager *manager, const struct maintenance_order *order,
		       struct error *error);
/* Every few seconds: drops the orders to enable that have been carried out. */
void maintenance_forget_enabled(struct manager *manager, uint64_t time_us);

#endif
