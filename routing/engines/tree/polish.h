/*
 * Refines finished tables, on fabrics small enough for a slower search. It moves single entries to
 * make flows meet less often, and to lower the highest weighted load, which it never raises.
 *
 * Two flows to different hosts meet where they start to share a link. Sharing further links costs
 * them nothing more, so the number of meetings predicts the bandwidth of a random permutation
 * better than loads do.
 */
#ifndef ROUTING_ENGINES_TREE_POLISH_H
#define ROUTING_ENGINES_TREE_POLISH_H

#include "routing/engine.h"

/*
 * Any turn may be taken that closes no credit loop and leaves room for multicast. Tables that are
 * too large, need several VLs or hold a credit loop stay as they are.
 */
void polish_tables(const struct routing_input *in, struct tables *tables);

#endif
