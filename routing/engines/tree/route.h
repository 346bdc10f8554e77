/* What ftree, updn, dnup and minhop share. They differ in the hierarchy and the allowed paths. */
#ifndef ROUTING_ENGINES_TREE_ROUTE_H
#define ROUTING_ENGINES_TREE_ROUTE_H

#include "routing/engines/tree/allowed.h"
#include "routing/engines/tree/hierarchy.h"

/* The up/down paths for a hierarchy: they join all switches, with no credit loop. */
struct allowed *tree_allowed(const struct hierarchy *hierarchy, const struct routing_input *in);

/* Writes every entry of out, and balances the load. Fails only with -ECANCELED. */
int tree_route_on(const struct hierarchy *hierarchy, const struct allowed *allowed,
		  const struct routing_input *in, struct tables *out);

/* tree_route_on() with the paths of tree_allowed(). */
int tree_route(const struct hierarchy *hierarchy, const struct routing_input *in,
	       struct tables *out);

/* The fabric as a tree if it is one or has named roots, and otherwise flat. */
struct hierarchy *tree_or_flat(const struct graph *graph, const struct routing_input *in);

/* Says what a hierarchy is like, and whether named roots gave it. */
void tree_describe(const struct hierarchy *hierarchy, const struct routing_input *in,
		   struct error *remark);

#endif
