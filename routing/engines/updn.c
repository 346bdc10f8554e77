/* Up/down from the named roots, the top of a tree, or the most central switch. Never declines. */
#include "routing/engines/registry.h"
#include "routing/engines/tree/route.h"

static int route(const struct routing_input *in, struct tables *out, struct error *why)
{
	struct graph *graph = graph_create(in->topology);
	struct hierarchy *hierarchy = tree_or_flat(graph, in);
	int status = tree_route(hierarchy, in, out);

	tree_describe(hierarchy, in, why);
	hierarchy_destroy(hierarchy);
	graph_destroy(graph);
	return status;
}

const struct routing_engine updn_engine = {
	.name = "updn",
	.summary = "any shape; up toward the roots, then down",
	.route = route,
};
