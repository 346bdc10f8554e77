/*
 * A topology as the engines see it: switches, the links between them, and the end ports that each
 * switch delivers to. Switches keep the topology's indices, so every order here follows GUIDs.
 *
 * Cables that no route should take are left out: those from a switch to itself, and those marked
 * "avoid", but for the few without which the fabric would fall apart.
 */
#ifndef ROUTING_GRAPH_GRAPH_H
#define ROUTING_GRAPH_GRAPH_H

#include "fabric/tables.h"

/* One direction of a cable between two switches. */
struct graph_link {
	uint32_t from, to;
	uint32_t reverse; /* the link that comes back over the same cable */
	float cost;	  /* of a route on it: 1 at the commonest rate, 2 at half that rate */
	uint8_t port;	  /* on the switch "from" */
};

/* An end port that has LIDs, and a switch to deliver them. */
struct graph_target {
	uint32_t end_port;
	uint32_t switch_index;
	uint16_t lid;
	uint8_t lid_count;
	uint8_t port; /* on that switch; 0 for the switch itself */
	bool is_host;
};

struct graph_switch {
	uint32_t first_link, first_target;
	uint16_t link_count;   /* sorted by neighbour, so parallel cables are adjacent */
	uint16_t target_count; /* the hosts by port, then the switch and its aggregation nodes */
	uint16_t host_count;
	uint32_t component; /* numbered from 0 */
};

struct graph {
	const struct topology *topology; /* borrowed */
	struct graph_switch *switches;
	struct graph_link *links;     /* switch by switch */
	struct graph_target *targets; /* likewise */
	uint32_t *port_links;	      /* the link that leaves by each port index, or NO_INDEX */
	uint32_t switch_count, link_count, target_count, host_count, component_count;
	bool mixed_rates; /* some link's cost is not 1 */
};

struct graph *graph_create(const struct topology *topology);
/* NULL is allowed. */
void graph_destroy(struct graph *graph);

static inline uint32_t graph_links_begin(const struct graph *graph, uint32_t switch_index)
{
	return graph->switches[switch_index].first_link;
}

static inline uint32_t graph_links_end(const struct graph *graph, uint32_t switch_index)
{
	return graph_links_begin(graph, switch_index) + graph->switches[switch_index].link_count;
}

#define GRAPH_FOR_EACH_LINK(link, graph, switch_index)                   \
	for (uint32_t link = graph_links_begin(graph, switch_index),     \
		      link##_end = graph_links_end(graph, switch_index); \
	     (link) < link##_end; (link)++)

/* The link that a table entry names, or NO_INDEX. */
static inline uint32_t graph_link_at(const struct graph *graph, uint32_t switch_index,
				     unsigned int port)
{
	const struct node *node = topology_switch(graph->topology, switch_index);

	return port <= node->port_count ? graph->port_links[node->first_port + port] : NO_INDEX;
}

static inline const struct graph_target *graph_targets_of(const struct graph *graph,
							  uint32_t switch_index)
{
	return &graph->targets[graph->switches[switch_index].first_target];
}

/*
 * Whether moving a host's first LID to a port would make it share a port with more of the host's
 * other LIDs.
 */
static inline bool graph_crowds_lids(const struct graph *graph, const uint8_t *row,
				     unsigned int lid, uint8_t port)
{
	const struct topology *topology = graph->topology;
	unsigned int count = 1U << topology->ports[topology_find_lid(topology, lid)].lmc;
	int more = 0;

	for (unsigned int other = lid + 1; other < lid + count && other <= topology->top_lid;
	     other++)
		more += (row[other] == port) - (row[other] == row[lid]);
	return more > 0;
}

/* By component. Allocated. */
uint32_t *graph_count_component_hosts(const struct graph *graph);

/*
 * Breadth-first search. order starts with the source_count sources and ends up holding the
 * switches that were reached, nearest first; their number is returned. hops gets an entry for every
 * switch, NO_INDEX for the others.
 */
uint32_t graph_search(const struct graph *graph, uint32_t *order, uint32_t source_count,
		      uint32_t *hops);

/* Sets every entry to NO_ROUTE, for an engine that then writes only the LIDs of targets. */
void graph_clear_routes(struct tables *out);

#endif
