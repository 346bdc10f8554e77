/* Up/down, with switches ranked by their distance from the compute nodes. Never declines. */
#include "routing/engines/registry.h"
#include "routing/engines/tree/route.h"

static int route(const struct routing_input *in, struct tables *out, struct error *why)
{
	struct graph *graph = graph_create(in->topology);
	struct hierarchy *hierarchy = hierarchy_create(graph, in, RANK_FROM_HOSTS);
	int status = tree_route(hierarchy, in, out);

	hierarchy_destroy(hierarchy);
	graph_destroy(graph);
	return status;
}

const struct routing_engine dnup_engine = {
	.name = "dnup",
	.summary = "any shape; away from the hosts, then toward them",
	.route = route,
};
