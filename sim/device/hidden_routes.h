/*
 * Switches that forward by a table that a Get of the LFT does not show: adaptive routing's groups,
 * or private LFTs. The model uses one port for each group. It differs from the LFT's port wherever
 * another one is as close to the destination, so a manager that trusts the LFT is wrong about most
 * routes.
 */
#ifndef SIM_DEVICE_HIDDEN_ROUTES_H
#define SIM_DEVICE_HIDDEN_ROUTES_H

#include "sim/core/model.h"

/* Starts or ends the hidden table, as the node's quirks now ask. */
void hidden_routes_follow_quirks(struct lab_node *node);
/*
 * Called before a Set of an LFT block, which turns adaptive routing off. The blocks that are not
 * written then hold the ports of the groups, not what a Get showed before.
 */
void hidden_routes_note_lft_set(struct lab_node *node);

#endif
