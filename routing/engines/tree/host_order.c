#include "routing/engines/tree/host_order.h"

#include "base/alloc.h"
#include "routing/engines/tree/hosts.h"

/* A switch in a linked list of one subtree. The list's head identifies the subtree. */
struct chained {
	uint32_t head, next;
	uint32_t tail; /* of a head */
};

static uint32_t head_of(struct chained *chains, uint32_t at)
{
	while (chains[at].head != at)
		at = chains[at].head = chains[chains[at].head].head;
	return at;
}

static void append_chain(struct chained *chains, uint32_t head, uint32_t other)
{
	if (head == other)
		return;
	chains[chains[head].tail].next = other;
	chains[head].tail = chains[other].tail;
	chains[other].head = head;
}

/* Going up, each switch joins the subtrees below it, so that every subtree stays in one piece. */
static uint32_t *list_by_subtree(const struct hierarchy *hierarchy)
{
	const struct graph *graph = hierarchy->graph;
	struct chained *chains = xcalloc(graph->switch_count, sizeof(*chains));
	uint32_t *switches = xcalloc(graph->switch_count, sizeof(*switches)), count = 0;

	for (uint32_t at = 0; at < graph->switch_count; at++)
		chains[at] = (struct chained){ .head = at, .next = NO_INDEX, .tail = at };
	for (uint32_t i = 0; i < graph->switch_count; i++) {
		uint32_t at = hierarchy->rising[i], head = NO_INDEX;

		GRAPH_FOR_EACH_LINK(link, graph, at) {
			if (!hierarchy_is_downlink(hierarchy, link))
				continue;
			uint32_t child = head_of(chains, graph->links[link].to);

			if (head == NO_INDEX)
				head = child;
			append_chain(chains, head, child);
		}
		if (head != NO_INDEX)
			append_chain(chains, head, at);
	}
	for (uint32_t head = 0; head < graph->switch_count; head++)
		if (chains[head].head == head)
			for (uint32_t at = head; at != NO_INDEX; at = chains[at].next)
				switches[count++] = at;
	free(chains);
	return switches;
}

static int compare_listed(const void *a, const void *b, void *context)
{
	uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
	const uint32_t *listed = context;

	return listed[one] != listed[other] ? COMPARE(listed[one], listed[other]) :
					      COMPARE(one, other);
}

uint32_t *host_order_targets(const struct hierarchy *hierarchy,
			     const struct routing_options *options)
{
	const struct graph *graph = hierarchy->graph;
	uint32_t *switches = list_by_subtree(hierarchy);
	uint32_t *listed = hosts_find_listed(graph, &options->order);
	uint32_t *hosts = xcalloc(graph->host_count, sizeof(*hosts)), count = 0;

	for (uint32_t target = 0; target < graph->target_count; target++)
		if (graph->targets[target].is_host && listed[target] != NO_INDEX)
			hosts[count++] = target;
	qsort_r(hosts, count, sizeof(*hosts), compare_listed, listed);
	for (int compute = 1; compute >= 0; compute--) {
		for (uint32_t i = 0; i < graph->switch_count; i++) {
			const struct graph_switch *entry = &graph->switches[switches[i]];

			for (uint32_t target = entry->first_target;
			     target < entry->first_target + entry->host_count; target++)
				if (listed[target] == NO_INDEX &&
				    hierarchy->is_compute[target] == compute)
					hosts[count++] = target;
		}
	}
	free(listed);
	free(switches);
	return hosts;
}

uint32_t *host_order(const struct routing_input *in, uint32_t *count)
{
	const struct topology *topology = in->topology;
	struct graph *graph = graph_create(topology);
	struct hierarchy *hierarchy = hierarchy_create(graph, in, RANK_AS_TREE);
	uint32_t *targets = host_order_targets(hierarchy, in->options);
	uint32_t *ports = xcalloc(topology->end_port_count, sizeof(*ports));

	for (*count = 0; *count < graph->host_count; ++*count)
		ports[*count] = graph->targets[targets[*count]].end_port;
	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t port = topology->end_ports[i];

		if (topology_is_host(topology, port) && topology->ports[port].lid &&
		    topology_peer_switch(topology, port) == NO_INDEX)
			ports[(*count)++] = port;
	}
	free(targets);
	hierarchy_destroy(hierarchy);
	graph_destroy(graph);
	return ports;
}
