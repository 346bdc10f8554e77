#include "routing/engines/general/bundles.h"

#include "base/alloc.h"

static void merge_cables_of(struct bundles *bundles, uint32_t at, uint32_t *bundle_of)
{
	struct graph *graph = &bundles->graph;
	struct graph_link *link = NULL;

	graph->switches[at].first_link = graph->link_count;
	graph->switches[at].link_count = 0;
	GRAPH_FOR_EACH_LINK(index, bundles->cables, at) {
		const struct graph_link *cable = &bundles->cables->links[index];

		if (link && link->to == cable->to) {
			link->cost = 1 / (1 / link->cost + 1 / cable->cost);
		} else {
			bundles->first_cable[graph->link_count] = index;
			link = &graph->links[graph->link_count++];
			*link = *cable;
			graph->switches[at].link_count++;
		}
		bundle_of[index] = graph->link_count - 1;
	}
}

struct bundles *bundles_create(const struct topology *topology)
{
	struct bundles *bundles = xcalloc(1, sizeof(*bundles));
	struct graph *graph = &bundles->graph, *cables = graph_create(topology);
	uint32_t *bundle_of = xcalloc(cables->link_count, sizeof(*bundle_of));

	bundles->cables = cables;
	bundles->first_cable = xcalloc(cables->link_count + 1, sizeof(uint32_t));
	*graph = *cables;
	graph->switches =
		xmemdup(cables->switches, cables->switch_count * sizeof(*cables->switches));
	graph->links = xcalloc(cables->link_count, sizeof(*graph->links));
	graph->link_count = 0;
	graph->port_links = NULL;
	for (uint32_t at = 0; at < graph->switch_count; at++)
		merge_cables_of(bundles, at, bundle_of);
	bundles->first_cable[graph->link_count] = cables->link_count;
	for (uint32_t link = 0; link < graph->link_count; link++)
		graph->links[link].reverse = bundle_of[graph->links[link].reverse];
	free(bundle_of);
	return bundles;
}

void bundles_destroy(struct bundles *bundles)
{
	free(bundles->graph.switches);
	free(bundles->graph.links);
	free(bundles->first_cable);
	graph_destroy(bundles->cables);
	free(bundles);
}

uint32_t bundles_link_between(const struct graph *graph, uint32_t from, uint32_t to)
{
	GRAPH_FOR_EACH_LINK(link, graph, from)
		if (graph->links[link].to == to)
			return link;
	return NO_INDEX;
}
