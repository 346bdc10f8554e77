/* How the engine auto routes a fabric that is not a tree. */
#ifndef ROUTING_ENGINES_IRREGULAR_H
#define ROUTING_ENGINES_IRREGULAR_H

#include "routing/engine.h"

/*
 * Takes dragonfly, torus-2QoS or dor where one fits the fabric, is sound on it and balances about
 * as well as nue. Otherwise it takes nue, so it fails only with -ECANCELED. why gets a remark.
 */
int irregular_route(const struct routing_input *in, struct tables *out,
		    const struct routing_engine **chosen, struct error *why);

#endif
