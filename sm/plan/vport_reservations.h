/*
 * Keeps the GUID of a running function from other hosts while the manager cannot see its adapter.
 * A reservation ends as soon as the function is seen to be gone. Otherwise it ends after a minute,
 * since a VM whose host is lost for good has to be able to start on another.
 */
#ifndef SM_PLAN_VPORT_RESERVATIONS_H
#define SM_PLAN_VPORT_RESERVATIONS_H

#include "sm/plan/vport_lids.h"

struct vport_reservations;

/* ended is called when some reservations have ended. */
struct vport_reservations *vport_reservations_create(struct subnet *subnet, struct vport_lids *lids,
						     void (*ended)(void *context), void *context);
void vport_reservations_destroy(struct vport_reservations *reservations);

/* Call for an Active function that is being forgotten, while its port still has its cable. */
void vport_reservations_add(struct vport_reservations *reservations, const struct vport *vport);
/*
 * A new master has never seen the functions behind a node that does not answer. This reserves the
 * GUIDs whose LIDs the switches send to such a node.
 */
void vport_reservations_note_takeover(struct vport_reservations *reservations);
/* Whether the function's GUID is reserved for another port. */
bool vport_reservations_bar(struct vport_reservations *reservations, const struct vport *vport);

#endif
