/*
 * Proves that repaired tables deliver, given that the tables before them did. It trusts nothing
 * that the repair found out.
 *
 * A route follows unchanged entries over cables that stayed, as it did when it arrived, until it
 * meets an entry that was changed or that named a changed cable. So it is enough to follow the
 * routes from those entries, from new switches and to new LIDs.
 */
#ifndef ROUTING_REPAIR_CHANGE_PROOF_H
#define ROUTING_REPAIR_CHANGE_PROOF_H

#include "routing/graph/patch.h"
#include "routing/repair/delta.h"
#include "routing/turns/turns.h"

/* undo has the former entries over the new tables. The fabric is in one piece. */
bool change_delivers(const struct delta *delta, const struct patch *undo);

/*
 * For tables with a VL plan that deliver: adds the turns of every packet that meets a changed
 * entry. False if a map drops one.
 */
bool change_add_turns(struct turns *turns, const struct patch *undo);

#endif
