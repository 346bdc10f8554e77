/*
 * Keeps flapping cables between switches out of the routes. A cable that returns is held down for
 * link_hold_down, which doubles with each time that it went down. One that went down twice is
 * avoided until then. Cables are known by node GUID and port, so they outlive topologies.
 */
#ifndef SM_PLAN_LINK_DAMPING_H
#define SM_PLAN_LINK_DAMPING_H

#include "base/loop.h"
#include "fabric/topology.h"

struct link_damping;

/* wants_plan is called when a damped cable may be used again. */
struct link_damping *link_damping_create(struct loop *loop, void (*wants_plan)(void *context),
					 void *context);
void link_damping_destroy(struct link_damping *damping);
void link_damping_forget(struct link_damping *damping);

/* These take either end of a cable, in a topology that has it, and ignore the cables of hosts. */
void link_damping_note_down(struct link_damping *damping, const struct topology *topology,
			    uint32_t port);
void link_damping_note_up(struct link_damping *damping, const struct topology *topology,
			  uint32_t port);

/* Marks the damped cables as to be avoided. */
void link_damping_apply(struct link_damping *damping, unsigned int hold_down_seconds,
			struct topology *topology);

struct cable_list {
	uint32_t *ports; /* one end of each */
	size_t count, capacity;
};

/* Of the last topology: the cables that were marked, and when the others' hold-downs are over. */
const struct cable_list *link_damping_damped(const struct link_damping *damping);
uint64_t link_damping_hold_down_end_us(const struct link_damping *damping);

#endif
