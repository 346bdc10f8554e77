/*
 * Serves virtual ports without a round. When the sessions have read a port's functions, this judges
 * their GUIDs, gives them LIDs, has their routes and the switch port's keys written, lets them be
 * activated, and hands them to the SA. Its work follows the ports that have changed.
 */
#ifndef SM_PLAN_VPORT_SERVICE_H
#define SM_PLAN_VPORT_SERVICE_H

#include "sm/access/sessions.h"
#include "sm/attributes/intent.h"
#include "sm/plan/vport_lids.h"

struct vport_service;

struct vport_service_setup {
	struct subnet *subnet; /* it gets its hooks for virtual ports */
	struct sessions *sessions;
	const struct intent *intent;
	struct lid_store *lids;
};

struct vport_service *vport_service_create(const struct vport_service_setup *setup);
void vport_service_destroy(struct vport_service *service);

/* Does nothing more until the next survey. The SA goes on serving the functions that it has. */
void vport_service_pause(struct vport_service *service);
/* The subnet has been cleared. */
void vport_service_forget(struct vport_service *service);
/*
 * Call before physical ports get their LIDs. It takes in the functions that are Active, so that
 * they keep their GUIDs, LIDs, routes and keys. Serving starts only if leads, which is true for the
 * master.
 */
void vport_service_survey(struct vport_service *service, bool is_master);
struct vport_lids *vport_service_lids(const struct vport_service *service);

/* The options, the partitions or the bindings may have changed for any function. */
void vport_service_note_config(struct vport_service *service);
/*
 * Call when the partitions of a GUID have changed. Returns the function's physical port, or NULL if
 * no function has that GUID.
 */
struct device_port *vport_service_note_keys(struct vport_service *service, uint64_t guid);

void vport_service_visit_problems(const struct vport_service *service, int priority,
				  void (*visit)(void *context, const struct event *problem),
				  void *context);

#endif
