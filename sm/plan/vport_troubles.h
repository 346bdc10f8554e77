/* What keeps virtual ports from being served, as problems for the operator. */
#ifndef SM_PLAN_VPORT_TROUBLES_H
#define SM_PLAN_VPORT_TROUBLES_H

#include "sm/attributes/intent.h"
#include "sm/model/vports.h"
#include "sm/plan/problems.h"

struct vport_trouble {
	const char *kind; /* of event; NULL if there is no trouble */
	const char *text; /* a clause about the function */
};

struct vport_trouble vport_trouble_of(const struct intent *intent, const struct vport *vport);

/* Starts zeroed. The owner sets problems.events, and calls TAILQ_INIT() on ports. */
struct vport_troubles {
	TAILQ_HEAD(, vports) ports;
	struct problems problems;
	bool is_outdated;
};

/* Notes what is wrong with the virtual ports of one port now. */
void vport_troubles_review(struct vport_troubles *troubles, const struct intent *intent,
			   struct vports *vports);
void vport_troubles_drop(struct vport_troubles *troubles, struct vports *vports);
/* Brings the problems up to date, and tells of the new ones. */
void vport_troubles_tell(struct vport_troubles *troubles, const struct intent *intent);

#endif
