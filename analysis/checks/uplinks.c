/*
 * Missing cables between switches, found without a plan of the fabric. A switch's siblings are
 * those that have mostly the same neighbours, such as the leaves of its pod. If it has fewer cables
 * than most of them, their neighbours tell which ones it lacks.
 */
#include <string.h>

#include "analysis/checks/checks.h"
#include "base/alloc.h"

enum { MIN_SIBLINGS = 2, NEIGHBOURS_NAMED = 3 };

/* Each array has an entry for every switch. */
struct survey {
	const struct checkup *checkup;
	const struct graph *graph; /* with the drained cables, which are not missing */
	uint32_t *neighbours;	   /* how many different ones it has */
	uint32_t *explained;	   /* its missing cables that were reported from their other end */
	uint32_t *siblings, sibling_count;
	uint32_t *tally;	 /* scratch */
	uint32_t most_cables[2]; /* of any switch without hosts, and of any with some */
};

/* Parallel cables are adjacent in the graph. */
static bool is_first_to_neighbour(const struct graph *graph, uint32_t link)
{
	return !link || graph->links[link - 1].from != graph->links[link].from ||
	       graph->links[link - 1].to != graph->links[link].to;
}

static void find_siblings(struct survey *survey, uint32_t index)
{
	const struct graph *graph = survey->graph;
	uint32_t *shared = memset(survey->tally, 0, graph->switch_count * sizeof(uint32_t));

	GRAPH_FOR_EACH_LINK(link, graph, index) {
		if (!is_first_to_neighbour(graph, link))
			continue;
		GRAPH_FOR_EACH_LINK(onward, graph, graph->links[link].to)
			shared[graph->links[onward].to] += is_first_to_neighbour(graph, onward);
	}
	survey->sibling_count = 0;
	for (uint32_t other = 0; other < graph->switch_count; other++)
		if (other != index && shared[other] &&
		    4 * shared[other] >= 3 * survey->neighbours[index] &&
		    !survey->checkup->hosts[other] == !survey->checkup->hosts[index])
			survey->siblings[survey->sibling_count++] = other;
}

/* The number of cables that more than half of the siblings have, or exceed. */
static uint32_t usual_cables(const struct survey *survey)
{
	uint32_t having[NODE_MAX_PORTS + 1] = { 0 }, cables = NODE_MAX_PORTS;

	for (uint32_t i = 0; i < survey->sibling_count; i++)
		having[survey->graph->switches[survey->siblings[i]].link_count]++;
	for (uint32_t sum = having[cables]; 2 * sum <= survey->sibling_count; sum += having[cables])
		cables--;
	return cables;
}

/* Names the neighbours to which the siblings have, on average, nearly a whole cable more. */
static uint32_t name_lacking(struct survey *survey, uint32_t index, struct error *names)
{
	const struct graph *graph = survey->graph;
	uint32_t *surplus = memset(survey->tally, 0, graph->switch_count * sizeof(uint32_t));
	uint32_t count = 0;

	for (uint32_t i = 0; i < survey->sibling_count; i++)
		GRAPH_FOR_EACH_LINK(link, graph, survey->siblings[i])
			surplus[graph->links[link].to]++;
	GRAPH_FOR_EACH_LINK(link, graph, index)
		surplus[graph->links[link].to] -=
			MIN(surplus[graph->links[link].to], survey->sibling_count);
	for (uint32_t other = 0; other < graph->switch_count; other++) {
		uint32_t lacking =
			(surplus[other] + survey->sibling_count / 3) / survey->sibling_count;

		if (!lacking || other == index)
			continue;
		survey->explained[other] += lacking;
		if (count++ < NEIGHBOURS_NAMED)
			error_set(
				names, 0, "%s%s%s", names->text, count > 1 ? ", " : "",
				topology_label(graph->topology,
					       topology_switch(graph->topology, other)->first_port)
					.text);
	}
	if (count > NEIGHBOURS_NAMED)
		error_set(names, 0, "%s and %u more", names->text, count - NEIGHBOURS_NAMED);
	return count;
}

static void check_switch(struct survey *survey, uint32_t index)
{
	const struct topology *topology = survey->graph->topology;
	uint32_t port = topology_switch(topology, index)->first_port;
	uint32_t cables = survey->graph->switches[index].link_count;
	struct error names = { "" };

	if (cables + survey->explained[index] >=
	    survey->most_cables[survey->checkup->hosts[index] > 0])
		return;
	find_siblings(survey, index);
	if (survey->sibling_count < MIN_SIBLINGS)
		return;

	uint32_t usual = usual_cables(survey);
	if (cables + survey->explained[index] >= usual || !name_lacking(survey, index, &names))
		return;
	findings_add(survey->checkup->findings,
		     &(struct finding_facts){ "missing_uplinks", topology, port,
					      .weight = 1 - (double)cables / usual },
		     "%s has %u cables to switches where similar ones have %u; too few go to %s",
		     topology_label(topology, port).text, cables, usual, names.text);
}

/* A copy in which no cable is avoided, or NULL if none is avoided in topology. */
static struct topology *copy_unmarked(const struct topology *topology)
{
	struct topology *unmarked = NULL;

	for (uint32_t port = 0; port < topology->port_count; port++) {
		if (!topology->ports[port].avoid)
			continue;
		unmarked = unmarked ? unmarked : topology_copy_cables(topology);
		unmarked->ports[port].avoid = false;
	}
	return unmarked;
}

void check_uplinks(const struct checkup *checkup)
{
	struct topology *unmarked = copy_unmarked(checkup->topology);
	struct graph *own_graph = unmarked ? graph_create(unmarked) : NULL;
	const struct graph *graph = own_graph ? own_graph : checkup->graph;
	uint32_t count = graph->switch_count,
		 *arrays = xcalloc(4 * (size_t)count, sizeof(uint32_t));
	struct survey survey = {
		.checkup = checkup,
		.graph = graph,
		.neighbours = arrays,
		.explained = arrays + count,
		.siblings = arrays + 2 * count,
		.tally = arrays + 3 * count,
	};

	for (uint32_t link = 0; link < graph->link_count; link++)
		survey.neighbours[graph->links[link].from] += is_first_to_neighbour(graph, link);
	for (uint32_t index = 0; index < count; index++) {
		uint32_t *most = &survey.most_cables[checkup->hosts[index] > 0];

		*most = MAX(*most, graph->switches[index].link_count);
	}
	/* Leaves go first, so that a missing cable is reported at its lower end. */
	for (uint32_t index = 0; index < count; index++)
		if (checkup->hosts[index])
			check_switch(&survey, index);
	for (uint32_t index = 0; index < count; index++)
		if (!checkup->hosts[index])
			check_switch(&survey, index);
	free(arrays);
	if (own_graph)
		graph_destroy(own_graph);
	topology_unref(unmarked);
}
