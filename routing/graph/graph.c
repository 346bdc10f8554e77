#include "routing/graph/graph.h"

#include <string.h>

#include "base/alloc.h"

enum { MAX_LANES = 12 };

static uint32_t find_set(uint32_t *parents, uint32_t member)
{
	while (parents[member] != member)
		member = parents[member] = parents[parents[member]];
	return member;
}

/* The lowest member names a set. False if the two were in one set already. */
static bool join_sets(uint32_t *parents, uint32_t one, uint32_t other)
{
	one = find_set(parents, one);
	other = find_set(parents, other);
	parents[MAX(one, other)] = MIN(one, other);
	return one != other;
}

static bool has_hosts(const struct topology *topology, uint32_t at)
{
	const struct node *node = topology_switch(topology, at);

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++)
		if (topology->ports[port].peer != NO_INDEX &&
		    topology_is_host(topology, topology->ports[port].peer))
			return true;
	return false;
}

/*
 * In the order in which cables are chosen. A drained switch that hangs below a core is reached by
 * going up and then down. One that hangs on a leaf needs detours, which can outlast the drain.
 */
enum cable_kind { USABLE, AVOIDED_AWAY_FROM_HOSTS, AVOIDED_AT_LEAF };

static enum cable_kind kind_of(const struct topology *topology, uint32_t port, uint32_t at,
			       uint32_t neighbour)
{
	if (!topology->ports[port].avoid && !topology->ports[topology->ports[port].peer].avoid)
		return USABLE;
	return has_hosts(topology, at) || has_hosts(topology, neighbour) ? AVOIDED_AT_LEAF :
									   AVOIDED_AWAY_FROM_HOSTS;
}

/* Marks in port_links both ends of each cable of one kind that is to be used. */
static void choose_cables(struct graph *graph, uint32_t *sets, enum cable_kind kind)
{
	const struct topology *topology = graph->topology;

	for (uint32_t at = 0; at < graph->switch_count; at++) {
		const struct node *node = topology_switch(topology, at);

		for (unsigned int number = 1; number <= node->port_count; number++) {
			uint32_t port = node->first_port + number;
			uint32_t peer = topology->ports[port].peer;

			if (peer == NO_INDEX || peer <= node->first_port + node->port_count)
				continue;
			uint32_t neighbour = topology_peer_switch(topology, port);

			if (neighbour == NO_INDEX || kind_of(topology, port, at, neighbour) != kind)
				continue;
			if (!join_sets(sets, at, neighbour) && kind != USABLE)
				continue;
			graph->port_links[port] = graph->port_links[peer] = 0;
			graph->switches[at].link_count++;
			graph->switches[neighbour].link_count++;
			graph->link_count += 2;
		}
	}
}

static void find_components(struct graph *graph)
{
	uint32_t *sets = xcalloc(graph->switch_count, sizeof(*sets));

	for (uint32_t at = 0; at < graph->switch_count; at++)
		sets[at] = at;
	for (enum cable_kind kind = USABLE; kind <= AVOIDED_AT_LEAF; kind++)
		choose_cables(graph, sets, kind);
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		uint32_t first = find_set(sets, at);

		graph->switches[at].component =
			first == at ? graph->component_count++ : graph->switches[first].component;
	}
	free(sets);
}

/* Each switch in turn appends its links to its neighbours' lists, which sorts those. */
static void list_links(struct graph *graph)
{
	const struct topology *topology = graph->topology;
	uint32_t *next_free = xcalloc(graph->switch_count, sizeof(*next_free));
	uint32_t total = 0;

	graph->links = xcalloc(graph->link_count, sizeof(*graph->links));
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		next_free[at] = graph->switches[at].first_link = total;
		total += graph->switches[at].link_count;
	}
	for (uint32_t to = 0; to < graph->switch_count; to++) {
		const struct node *node = topology_switch(topology, to);

		for (uint32_t port = node->first_port + 1;
		     port <= node->first_port + node->port_count; port++) {
			if (graph->port_links[port] == NO_INDEX)
				continue;
			uint32_t exit = topology->ports[port].peer;
			uint32_t from = topology_peer_switch(topology, port);

			graph->port_links[exit] = next_free[from];
			graph->links[next_free[from]++] = (struct graph_link){
				.from = from,
				.to = to,
				.reverse = port,
				.port = topology->ports[exit].number,
			};
		}
	}
	free(next_free);
}

/*
 * Sets each link's cost and reverse, which until now holds the far end's port. A link of unknown
 * rate counts as one of the commonest rate.
 */
static void finish_links(struct graph *graph)
{
	uint32_t counts[MAX_LANES + 1][SPEED_COUNT] = { 0 }, most = 0;
	float costs[MAX_LANES + 1][SPEED_COUNT], common_mbps = 1;

	for (uint32_t link = 0; link < graph->link_count; link++) {
		const struct port *port = &graph->topology->ports[graph->links[link].reverse];

		counts[MIN(port->lanes, MAX_LANES)][port->speed]++;
	}
	for (unsigned int lanes = 0; lanes <= MAX_LANES; lanes++) {
		for (unsigned int speed = 0; speed < SPEED_COUNT; speed++) {
			costs[lanes][speed] = (float)link_rate_mbps(lanes, speed);
			if (costs[lanes][speed] > 0 && counts[lanes][speed] > most) {
				most = counts[lanes][speed];
				common_mbps = costs[lanes][speed];
			}
		}
	}
	for (uint32_t index = 0; index < graph->link_count; index++) {
		struct graph_link *link = &graph->links[index];
		const struct port *port = &graph->topology->ports[link->reverse];
		float mbps = costs[MIN(port->lanes, MAX_LANES)][port->speed];

		link->cost = mbps > 0 ? common_mbps / mbps : 1;
		link->reverse = graph->port_links[link->reverse];
		graph->mixed_rates |= link->cost != 1;
	}
}

static void add_targets(struct graph *graph, uint32_t at, bool hosts)
{
	const struct topology *topology = graph->topology;
	const struct node *node = topology_switch(topology, at);

	for (unsigned int number = 0; number <= node->port_count; number++) {
		uint32_t port = node->first_port + number;
		uint32_t end_port = number ? topology->ports[port].peer : port;

		if (end_port == NO_INDEX || graph->port_links[port] != NO_INDEX)
			continue;
		const struct port *end = &topology->ports[end_port];

		if (!end->lid || topology_find_lid(topology, end->lid) != end_port ||
		    topology_is_host(topology, end_port) != hosts)
			continue;
		graph->targets[graph->target_count++] = (struct graph_target){
			.end_port = end_port,
			.switch_index = at,
			.lid = end->lid,
			.lid_count =
				(uint8_t)MIN(1U << end->lmc, topology->top_lid + 1U - end->lid),
			.port = (uint8_t)number,
			.is_host = hosts,
		};
	}
}

static void list_targets(struct graph *graph)
{
	graph->targets = xcalloc(graph->topology->end_port_count, sizeof(*graph->targets));
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		struct graph_switch *entry = &graph->switches[at];

		entry->first_target = graph->target_count;
		add_targets(graph, at, true);
		entry->host_count = (uint16_t)(graph->target_count - entry->first_target);
		add_targets(graph, at, false);
		entry->target_count = (uint16_t)(graph->target_count - entry->first_target);
		graph->host_count += entry->host_count;
	}
}

struct graph *graph_create(const struct topology *topology)
{
	struct graph *graph = xcalloc(1, sizeof(*graph));

	graph->topology = topology;
	graph->switch_count = topology->switch_count;
	graph->switches = xcalloc(graph->switch_count, sizeof(*graph->switches));
	graph->port_links = xcalloc(topology->port_count, sizeof(*graph->port_links));
	memset(graph->port_links, 0xff, topology->port_count * sizeof(*graph->port_links));
	find_components(graph);
	list_links(graph);
	finish_links(graph);
	list_targets(graph);
	return graph;
}

void graph_destroy(struct graph *graph)
{
	if (!graph)
		return;
	free(graph->switches);
	free(graph->links);
	free(graph->targets);
	free(graph->port_links);
	free(graph);
}

uint32_t *graph_count_component_hosts(const struct graph *graph)
{
	uint32_t *totals = xcalloc(graph->component_count, sizeof(*totals));

	for (uint32_t at = 0; at < graph->switch_count; at++)
		totals[graph->switches[at].component] += graph->switches[at].host_count;
	return totals;
}

uint32_t graph_search(const struct graph *graph, uint32_t *order, uint32_t source_count,
		      uint32_t *hops)
{
	uint32_t reached = source_count;

	memset(hops, 0xff, graph->switch_count * sizeof(*hops));
	for (uint32_t i = 0; i < source_count; i++)
		hops[order[i]] = 0;
	for (uint32_t head = 0; head < reached && reached < graph->switch_count; head++) {
		GRAPH_FOR_EACH_LINK(link, graph, order[head]) {
			uint32_t next = graph->links[link].to;

			if (hops[next] == NO_INDEX) {
				hops[next] = hops[order[head]] + 1;
				order[reached++] = next;
			}
		}
	}
	return reached;
}

void graph_clear_routes(struct tables *out)
{
	memset(out->ports, NO_ROUTE, (size_t)out->topology->switch_count * out->stride);
}
