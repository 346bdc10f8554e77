/*
 * Switches and cables whose loss would cut off hosts of other switches: the cut vertices and
 * bridges of the switch graph, found by Hopcroft and Tarjan's depth-first search.
 */
#include "analysis/checks/checks.h"
#include "base/alloc.h"

struct visit {
	uint32_t rank;	 /* in the order of the search, from 1 */
	uint32_t lowest; /* the lowest rank that its subtree reaches, other than by came_by */
	uint32_t came_by, next_link;
	uint32_t hosts;		 /* in its subtree */
	uint32_t dependent;	 /* of those hosts, the ones reached only through this switch */
	uint32_t largest_branch; /* of those branches */
};

struct search {
	const struct checkup *checkup;
	struct visit *visits;
	uint32_t *component_hosts;
	uint32_t visited;
};

static void enter(struct search *search, uint32_t index, uint32_t came_by)
{
	search->visited++;
	search->visits[index] = (struct visit){
		.rank = search->visited,
		.lowest = search->visited,
		.came_by = came_by,
		.next_link = graph_links_begin(search->checkup->graph, index),
		.hosts = search->checkup->hosts[index],
	};
}

static uint32_t hosts_around(const struct search *search, uint32_t index)
{
	return search->component_hosts[search->checkup->graph->switches[index].component];
}

static void judge_switch(const struct search *search, uint32_t index)
{
	const struct checkup *checkup = search->checkup;
	const struct visit *visit = &search->visits[index];
	uint32_t others = hosts_around(search, index) - checkup->hosts[index];
	uint32_t parted = others - MAX(visit->largest_branch, others - visit->dependent);
	uint32_t port = topology_switch(checkup->topology, index)->first_port;

	if (parted)
		findings_add(checkup->findings,
			     &(struct finding_facts){ "single_switch", checkup->topology, port,
						      .weight = parted },
			     "losing %s would cut off %u host%s on other switches",
			     topology_label(checkup->topology, port).text, parted,
			     parted == 1 ? "" : "s");
}

static void report_bridge(const struct search *search, const struct graph_link *link)
{
	const struct topology *topology = search->checkup->topology;
	uint32_t beyond = search->visits[link->to].hosts;
	uint32_t parted = MIN(beyond, hosts_around(search, link->to) - beyond);
	uint32_t port = topology_switch(topology, link->from)->first_port + link->port;

	if (parted)
		findings_add(
			search->checkup->findings,
			&(struct finding_facts){ "single_cable", topology, port, .weight = parted },
			"losing the cable from %s to %s would cut off %u host%s",
			topology_label(topology, port).text,
			topology_label(topology, topology->ports[port].peer).text, parted,
			parted == 1 ? "" : "s");
}

/* Returns the switch that the search goes back to, or NO_INDEX. */
static uint32_t leave(struct search *search, uint32_t index)
{
	const struct visit *child = &search->visits[index];

	judge_switch(search, index);
	if (child->came_by == NO_INDEX)
		return NO_INDEX;

	const struct graph_link *link = &search->checkup->graph->links[child->came_by];
	struct visit *parent = &search->visits[link->from];

	parent->hosts += child->hosts;
	parent->lowest = MIN(parent->lowest, child->lowest);
	if (child->lowest >= parent->rank) {
		parent->dependent += child->hosts;
		parent->largest_branch = MAX(parent->largest_branch, child->hosts);
	}
	if (child->lowest > parent->rank)
		report_bridge(search, link);
	return link->from;
}

static void search_from(struct search *search, uint32_t index)
{
	const struct graph *graph = search->checkup->graph;

	enter(search, index, NO_INDEX);
	while (index != NO_INDEX) {
		struct visit *visit = &search->visits[index];

		if (visit->next_link == graph_links_end(graph, index)) {
			index = leave(search, index);
			continue;
		}

		const struct graph_link *link = &graph->links[visit->next_link++];
		if (!search->visits[link->to].rank) {
			enter(search, link->to, visit->next_link - 1);
			index = link->to;
		} else if (link->reverse != visit->came_by) {
			visit->lowest = MIN(visit->lowest, search->visits[link->to].rank);
		}
	}
}

/* Reports each connected group of switches, except the one with the most hosts. */
static void report_parts(const struct search *search)
{
	const struct checkup *checkup = search->checkup;
	const struct graph *graph = checkup->graph;
	uint32_t *sizes = xcalloc(graph->component_count, sizeof(*sizes)), largest = 0;

	for (uint32_t index = 0; index < graph->switch_count; index++) {
		sizes[graph->switches[index].component]++;
		if (hosts_around(search, index) > search->component_hosts[largest])
			largest = graph->switches[index].component;
	}
	for (uint32_t index = 0; index < graph->switch_count; index++) {
		uint32_t component = graph->switches[index].component;
		uint32_t port = topology_switch(checkup->topology, index)->first_port;

		if (component == largest || !sizes[component])
			continue;
		findings_add(
			checkup->findings,
			&(struct finding_facts){ "split_fabric", checkup->topology, port,
						 .weight = hosts_around(search, index) },
			"the switches form %u groups that no cable joins; that of %s has %u switch%s and %u host%s",
			graph->component_count, topology_label(checkup->topology, port).text,
			sizes[component], sizes[component] == 1 ? "" : "es",
			hosts_around(search, index), hosts_around(search, index) == 1 ? "" : "s");
		sizes[component] = 0;
	}
	free(sizes);
}

void check_single_points(const struct checkup *checkup)
{
	const struct graph *graph = checkup->graph;
	struct search search = {
		.checkup = checkup,
		.visits = xcalloc(graph->switch_count, sizeof(struct visit)),
		.component_hosts = xcalloc(graph->component_count, sizeof(uint32_t)),
	};

	for (uint32_t index = 0; index < graph->switch_count; index++)
		search.component_hosts[graph->switches[index].component] += checkup->hosts[index];
	for (uint32_t index = 0; index < graph->switch_count; index++)
		if (!search.visits[index].rank)
			search_from(&search, index);
	report_parts(&search);
	free(search.visits);
	free(search.component_hosts);
}
