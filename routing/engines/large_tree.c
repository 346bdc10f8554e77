#include "routing/engines/large_tree.h"

#include "base/alloc.h"
#include "routing/engines/registry.h"
#include "routing/engines/tree/loads.h"
#include "routing/graph/distances.h"
#include "routing/graph/load_bounds.h"
#include "routing/verify/verify.h"

/* In LIDs times ports: about 3,000 hosts. */
enum { LEAST_SIZE = 64 * 1000 * 1000 };

#define NEAR_BOUND 1.05F

/*
 * The sum of the loads is the sum of all host routes' hops, so compare it with the least possible.
 */
static bool are_shortest(const struct graph *graph, const uint32_t *loads, int threads)
{
	uint8_t *hosts = xmalloc(graph->switch_count);
	uint64_t hops = 0, fewest_hops = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		hosts[at] = (uint8_t)graph->switches[at].host_count;

	uint32_t *sums = distances_weighted_sums(graph, hosts, threads);

	for (uint32_t at = 0; at < graph->switch_count; at++)
		fewest_hops += (uint64_t)hosts[at] * sums[at];
	for (uint32_t link = 0; link < graph->link_count; link++)
		hops += loads[link];
	free(hosts);
	free(sums);
	return hops == fewest_hops;
}

bool large_tree_route(const struct routing_input *in, struct tables *out, struct error *why)
{
	const struct topology *topology = in->topology;
	struct error remark = { 0 };

	if ((uint64_t)topology->top_lid * topology->port_count < LEAST_SIZE ||
	    ftree_engine.route(in, out, &remark))
		return false;

	struct graph *graph = graph_create(topology);
	uint32_t *loads = loads_count(graph, out, routing_threads(in));
	bool is_best = load_peak(graph, loads) <= NEAR_BOUND * load_bound(graph) &&
		       are_shortest(graph, loads, routing_threads(in)) &&
		       verify_is_sound(out, in->options->threads);

	if (is_best)
		error_set(why, 0, "%s, for which it takes the routes of ftree", remark.text);
	free(loads);
	graph_destroy(graph);
	return is_best;
}
