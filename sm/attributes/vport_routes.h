/*
 * The routes to SR-IOV functions that have a LID of their own. Such a LID is a *follower* of its
 * physical port's LID: in each switch, its entry is a copy of the entry for that port. So it adds
 * no channel dependency, and routing/ need not know of it. A switch has finished a step of a plan
 * only when the copies are written too, so each step is as safe for followers as for physical
 * ports. Where a neighbour holds something else for the LID, or has not been read, a copy might
 * close a loop (see vport_strays.h). That entry is left empty until the neighbour has answered.
 */
#ifndef SM_ATTRIBUTES_VPORT_ROUTES_H
#define SM_ATTRIBUTES_VPORT_ROUTES_H

#include "sm/attributes/intent.h"

/* In place of a LID to follow: the entries are to be empty. */
enum { FOLLOWS_NOTHING = UINT16_MAX };

/* The LID that lid follows, FOLLOWS_NOTHING, or 0 if plans decide its entries. */
uint16_t vport_routes_followed(const struct subnet *subnet, unsigned int lid);
void vport_routes_follow(struct subnet *subnet, uint16_t lid, uint16_t followed);
/* Whether any switch of the last captured topology has an entry for lid that is no copy. */
bool vport_routes_has_strays(const struct subnet *subnet, const struct topology *topology,
			     unsigned int lid, unsigned int followed);
/*
 * Has the switches of the last captured topology write the changed followers. False if there are
 * none.
 */
bool vport_routes_flush(struct subnet *subnet, const struct topology *topology);
/* The same when a plan begins, whose top LID may differ from the last plan's. */
void vport_routes_note_plan(const struct intent *intent, struct subnet *subnet);
void vport_routes_forget(struct subnet *subnet);

/* For lft.c. */

/* The LinearFDBTop that the followers need, or 0. */
uint16_t vport_routes_top(const struct subnet *subnet);
bool vport_routes_may_be_written(const struct device *device);
/* Empties the followers' entries in a row. */
void vport_routes_leave_out(const struct subnet *subnet, uint8_t *row, size_t length);
/* The first block, at or after this one, that may have to be written for followers. */
uint32_t vport_routes_next_block(const struct intent *intent, struct block_ref block);
/*
 * Adds the followers to what the plan wants of a block. data has the plan's contents, if it wants
 * any, and gets the result.
 */
enum want vport_routes_want(const struct intent *intent, struct block_ref block,
			    const uint8_t *held, enum want planned, uint8_t *data);
/* Whether the blocks above a switch's LinearFDBTop, up to top, hold their copies. */
bool vport_routes_are_ready(const struct intent *intent, const struct device *device, uint16_t top);
void vport_routes_note_reply(const struct block_reply *reply);

#endif
