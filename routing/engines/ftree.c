/* The engine for fat trees, also damaged or uneven ones, and those with hosts at any level. */
#include "routing/engines/registry.h"
#include "routing/engines/tree/route.h"

static int route(const struct routing_input *in, struct tables *out, struct error *why)
{
	struct graph *graph = graph_create(in->topology);
	struct hierarchy *hierarchy = hierarchy_create(graph, in, RANK_AS_TREE);
	int status = hierarchy_check_tree(hierarchy, why);

	if (!status) {
		tree_describe(hierarchy, in, why);
		status = tree_route(hierarchy, in, out);
	}
	hierarchy_destroy(hierarchy);
	graph_destroy(graph);
	return status;
}

const struct routing_engine ftree_engine = {
	.name = "ftree",
	.summary = "fat trees, whole or damaged; one way down to each host",
	.route = route,
};
