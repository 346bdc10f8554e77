/*
 * Switches that forward by a table that a Get of the LFT does not show: adaptive routing's groups,
 * or private LFTs. One port stands for a group, and it is another than the LFT's wherever another
 * is as close to the destination. So a manager that trusts the LFT is wrong about most routes.
 */
#ifndef SIM_DEVICE_HIDDEN_ROUTES_H
#define SIM_DEVICE_HIDDEN_ROUTES_H

#include "sim/core/model.h"

/* Starts or ends the hidden table, as the node's quirks now ask. */
void hidden_routes_follow_quirks(struct lab_node *node);
/*
 * Before a Set of an LFT block. It turns adaptive routing off, and the blocks that are not written
 * then hold what the groups did, not what was read before.
 */
void hidden_routes_note_lft_set(struct lab_node *node);

#endif
