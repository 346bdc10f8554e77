#include "analysis/levels.h"

#include <string.h>

#include "analysis/components.h"
#include "analysis/node_order.h"
#include "base/alloc.h"
#include "fabric/lids.h"
#include "routing/engines/tree/hierarchy.h"

/* A copy with no avoided cable and a LID for every host, since graph_create() would skip those. */
static struct topology *copy_as_cabled(const struct topology *topology)
{
	struct topology *copy = topology_copy(topology);

	for (uint32_t port = 0; port < copy->port_count; port++)
		copy->ports[port].avoid = false;
	lids_assign(copy, &(struct lid_rules){ 0 });
	return copy;
}

static void raise_switches(struct levels *levels, const struct hierarchy *hierarchy)
{
	const struct graph *graph = hierarchy->graph;

	for (uint32_t i = 0; i < graph->switch_count; i++) {
		uint32_t at = hierarchy->rising[i];

		GRAPH_FOR_EACH_LINK(link, graph, at) {
			uint8_t *above = &levels->of_switch[graph->links[link].to];

			if (hierarchy->is_uplink[link] && *above <= levels->of_switch[at])
				*above = (uint8_t)(levels->of_switch[at] + 1);
		}
	}
}

struct ceiling {
	const struct levels *levels;
	const struct topology *topology;
	unsigned int level;
};

static bool joins(const void *context, uint32_t port)
{
	const struct ceiling *ceiling = context;
	const struct levels *levels = ceiling->levels;
	unsigned int from =
		levels->of_switch[topology_node_of(ceiling->topology, port)->switch_index];
	unsigned int to = levels->of_switch[topology_peer_switch(ceiling->topology, port)];

	return ceiling->level + 1 == levels->count ||
	       (from != to && MAX(from, to) <= ceiling->level);
}

static uint32_t *find_blocks(const struct levels *levels, const struct topology *topology,
			     unsigned int level)
{
	struct ceiling ceiling = { levels, topology, level };

	return components_find(topology,
			       &(struct component_rules){ joins, &ceiling, levels->order });
}

struct sorting {
	const struct levels *levels;
	uint32_t *name_ranks; /* by switch */
};

static int compare_places(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	const struct levels *levels = sorting->levels;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	if (levels->of_switch[a] != levels->of_switch[b])
		return COMPARE(levels->of_switch[a], levels->of_switch[b]);
	for (unsigned int level = levels->count; level--;)
		if (levels->blocks[level][a] != levels->blocks[level][b])
			return COMPARE(sorting->name_ranks[levels->blocks[level][a]],
				       sorting->name_ranks[levels->blocks[level][b]]);
	return COMPARE(sorting->name_ranks[a], sorting->name_ranks[b]);
}

static void arrange(struct levels *levels, const struct graph *graph)
{
	struct sorting sorting = { levels, xcalloc(graph->switch_count, sizeof(uint32_t)) };

	levels->order = nodes_by_name(graph->topology);
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		levels->order[i] = graph->topology->nodes[levels->order[i]].switch_index;
		sorting.name_ranks[levels->order[i]] = i;
	}
	for (unsigned int level = 0; level < levels->count; level++)
		levels->blocks[level] = find_blocks(levels, graph->topology, level);
	qsort_r(levels->order, graph->switch_count, sizeof(uint32_t), compare_places, &sorting);
	free(sorting.name_ranks);
}

void levels_find(struct levels *levels, const struct topology *topology,
		 const struct routing_options *options)
{
	struct topology *cabled = copy_as_cabled(topology);
	struct graph *graph = graph_create(cabled);
	const struct routing_input input = { .topology = cabled, .options = options };
	struct hierarchy *hierarchy = hierarchy_create(graph, &input, RANK_AS_TREE);
	unsigned int count = hierarchy_levels(hierarchy);

	*levels = (struct levels){
		.is_tree = count <= MAX_LEVELS && !hierarchy_check_tree(hierarchy, NULL),
		.count = 1,
		.of_switch = xcalloc(graph->switch_count, 1),
	};
	if (levels->is_tree && count) {
		levels->count = count;
		raise_switches(levels, hierarchy);
	}
	arrange(levels, graph);
	hierarchy_destroy(hierarchy);
	graph_destroy(graph);
	topology_unref(cabled);
}

void levels_clear(struct levels *levels)
{
	for (unsigned int level = 0; level < levels->count; level++)
		free(levels->blocks[level]);
	free(levels->of_switch);
	free(levels->order);
}
