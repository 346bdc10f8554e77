/*
 * The LIDs of functions, and when their routes are in place. A function keeps its LID by GUID, in
 * the same store as physical ports. The highest sixteenth of the LIDs is left to physical ports.
 */
#ifndef SM_PLAN_VPORT_LIDS_H
#define SM_PLAN_VPORT_LIDS_H

#include "sm/model/vports.h"
#include "sm/store/lid_store.h"

struct vport_lids;

struct vport_lids *vport_lids_create(struct subnet *subnet, struct lid_store *store);
void vport_lids_destroy(struct vport_lids *lids);
/* Call when the subnet has been cleared. */
void vport_lids_forget(struct vport_lids *lids);

/* Whether a function that is there has the LID, so that no physical port may be given it. */
bool vport_lids_is_in_use(const struct vport_lids *lids, unsigned int lid);
/*
 * Takes the topology that was captured last, with its LIDs assigned. A function loses its LID if a
 * physical port now has it too. Returns whether any LID has passed from a function to a physical
 * port.
 */
bool vport_lids_take_topology(struct vport_lids *lids, const struct topology *topology);

/*
 * Lets an Active function keep the LID that it holds, and its routes, unless another port has that
 * LID.
 */
void vport_lids_adopt(struct vport_lids *lids, struct vport *vport, bool records);
/* Keeps the LIDs that a port's switch sends to it, for functions that cannot be read. */
void vport_lids_adopt_unknown(struct vport_lids *lids, struct vports *vports);
/* Whether the switches send the LID that a GUID had last to a node that does not answer. */
bool vport_lids_is_hidden(struct vport_lids *lids, uint64_t guid);
/* Gives a function its former LID or a new one, or sets its lacks_lid. */
void vport_lids_assign(struct vport_lids *lids, struct vport *vport);
/*
 * Frees a function's LID. Its routes stay for some minutes, since a function that restarts often
 * returns to the same port.
 */
void vport_lids_release(struct vport_lids *lids, struct vport *vport);

/* Call after vport_lids_assign(). Takes the next step towards routes for its LID, and returns
 * whether the switches hold them. */
bool vport_lids_route(struct vport_lids *lids, struct vport *vport);
/* Has the switches write what all the calls above have changed. */
void vport_lids_flush(struct vport_lids *lids);

#endif
