/* Shortest paths between all end points, which may hold credit loops. Never declines. */
#include "routing/engines/registry.h"
#include "routing/engines/tree/route.h"

static int route(const struct routing_input *in, struct tables *out, struct error *why)
{
	struct graph *graph = graph_create(in->topology);
	struct hierarchy *hierarchy = tree_or_flat(graph, in);
	struct allowed *shortest = allowed_shortest(graph), *safe = tree_allowed(hierarchy, in);
	/* If the up/down paths are shortest too, as on a two-level tree, they avoid any loop. */
	const struct allowed *allowed = allowed_are_as_long(shortest, safe) ? safe : shortest;
	int status = tree_route_on(hierarchy, allowed, in, out);

	allowed_destroy(safe);
	allowed_destroy(shortest);
	hierarchy_destroy(hierarchy);
	graph_destroy(graph);
	return status;
}

const struct routing_engine minhop_engine = {
	.name = "minhop",
	.summary = "any shape; shortest paths, which may hold credit loops",
	.route = route,
};
