/*
 * A shortcut for nue, sssp and dfsssp. On a large tree they take seconds, and balance no better
 * than ftree does in milliseconds. So they try ftree first.
 */
#ifndef ROUTING_ENGINES_LARGE_TREE_H
#define ROUTING_ENGINES_LARGE_TREE_H

#include "routing/engine.h"

/*
 * True if the fabric is a large tree, and out now has routes that leave nothing to gain: they are
 * sound on one VL, shortest between hosts, and load the busiest link near the lower bound. why then
 * says so. Otherwise out may hold anything.
 */
bool large_tree_route(const struct routing_input *in, struct tables *out, struct error *why);

#endif
