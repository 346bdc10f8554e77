#include "routing/graph/load_bounds.h"

#include <math.h>

#include "base/alloc.h"

float load_peak(const struct graph *graph, const uint32_t *loads)
{
	float peak = 0;

	for (uint32_t link = 0; link < graph->link_count; link++)
		peak = MAX(peak, (float)loads[link] * graph->links[link].cost);
	return peak;
}

/* Of all links of a switch, counted in links of the common rate. */
static float capacity_of(const struct graph *graph, uint32_t at)
{
	float capacity = 0;

	GRAPH_FOR_EACH_LINK(link, graph, at)
		capacity += 1 / graph->links[link].cost;
	return capacity;
}

/* One table entry carries the routes of all hosts of a switch, so the shares are rounded up. */
float *load_bounds_by_switch(const struct graph *graph)
{
	float *bounds = xcalloc(graph->switch_count, sizeof(*bounds));
	uint32_t *totals = graph_count_component_hosts(graph);

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		const struct graph_switch *entry = &graph->switches[at];
		float hosts = entry->host_count, others = (float)totals[entry->component] - hosts;
		float capacity = capacity_of(graph, at);

		if (!entry->link_count)
			continue;
		bounds[at] = hosts * ceilf(others / capacity);
		if (!graph->mixed_rates && graph->links[entry->first_link].to ==
						   graph->links[graph_links_end(graph, at) - 1].to)
			bounds[at] = MAX(bounds[at], others * ceilf(hosts / capacity));
	}
	free(totals);
	return bounds;
}

float load_bound(const struct graph *graph)
{
	float *bounds = load_bounds_by_switch(graph), highest = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		highest = MAX(highest, bounds[at]);
	free(bounds);
	return highest;
}

float load_bound_if_even(const struct graph *graph)
{
	float highest = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		float hosts = graph->switches[at].host_count;
		float others = (float)graph->host_count - hosts;

		if (graph->switches[at].link_count)
			highest = MAX(highest, hosts * others / capacity_of(graph, at));
	}
	return highest;
}
