#include "routing/engines/tree/leaves.h"

#include <string.h>

#include "base/alloc.h"

static bool add_siblings_of(const struct graph *graph, uint32_t leaf, uint16_t *shared,
			    bool *is_leaf)
{
	const struct graph_link *links = graph->links;
	bool any = false;

	memset(shared, 0, graph->switch_count * sizeof(*shared));
	GRAPH_FOR_EACH_LINK(link, graph, leaf) {
		if (link > graph_links_begin(graph, leaf) && links[link].to == links[link - 1].to)
			continue;
		GRAPH_FOR_EACH_LINK(onward, graph, links[link].to)
			shared[links[onward].to]++;
	}
	shared[leaf] = 0;
	GRAPH_FOR_EACH_LINK(link, graph, leaf)
		shared[links[link].to] = 0;
	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (2U * shared[at] > graph->switches[at].link_count)
			is_leaf[at] = any = true;
	return any;
}

bool leaves_add_siblings(const struct graph *graph, bool *is_leaf)
{
	bool *is_given = xmemdup(is_leaf, graph->switch_count), any = false;
	uint16_t *shared = xcalloc(graph->switch_count, sizeof(*shared));

	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (is_given[at])
			any |= add_siblings_of(graph, at, shared, is_leaf);
	free(shared);
	free(is_given);
	return any;
}

void leaves_add_other_pods(const struct graph *graph, bool *is_leaf)
{
	uint32_t *order = xcalloc(graph->switch_count, sizeof(*order)), count = 0;
	uint32_t *hops = xcalloc(graph->switch_count, sizeof(*hops));

	for (uint32_t at = 0; at < graph->switch_count; at++)
		if (is_leaf[at])
			order[count++] = at;
	graph_search(graph, order, count, hops);
	for (uint32_t at = 0; at < graph->switch_count; at++)
		is_leaf[at] |= hops[at] == 4;
	free(hops);
	free(order);
}
