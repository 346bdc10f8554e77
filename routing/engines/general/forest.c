#include "routing/engines/general/forest.h"

#include <string.h>

#include "base/alloc.h"

/* Few fabrics have more disjoint paths to offer, and each tree costs time and VLs. */
enum { MAX_TREES_PER_SWITCH = 4 };

static void add_trees_of(struct forest *forest, uint32_t sink, size_t *capacity)
{
	const struct graph_target *hosts = graph_targets_of(forest->graph, sink);
	uint16_t host_count = forest->graph->switches[sink].host_count;
	unsigned int shared_trees = forest->grain == TREE_PER_SWITCH || !host_count;

	forest->first_tree[sink] = forest->tree_count;
	for (unsigned int host = 0; host < host_count; host++) {
		if (forest->grain == TREE_PER_SWITCH) {
			shared_trees = MAX(shared_trees, hosts[host].lid_count);
			continue;
		}
		for (uint8_t offset = 0; offset < hosts[host].lid_count; offset++)
			*ARRAY_PUSH(forest->trees, forest->tree_count, *capacity) =
				(struct forest_tree){ sink, 1, offset };
	}
	for (unsigned int i = 0; i < MIN(shared_trees, MAX_TREES_PER_SWITCH); i++)
		*ARRAY_PUSH(forest->trees, forest->tree_count, *capacity) =
			(struct forest_tree){ sink, host_count, (uint8_t)i };
}

struct forest *forest_create(const struct routing_input *in, enum forest_grain grain)
{
	struct forest *forest = xcalloc(1, sizeof(*forest));
	uint32_t switch_count = in->topology->switch_count;
	size_t capacity = 0;

	forest->in = in;
	forest->bundles = bundles_create(in->topology);
	forest->graph = &forest->bundles->graph;
	forest->grain = grain;
	forest->first_tree = xcalloc(switch_count + 1, sizeof(*forest->first_tree));
	for (uint32_t sink = 0; sink < switch_count; sink++)
		add_trees_of(forest, sink, &capacity);
	forest->first_tree[switch_count] = forest->tree_count;

	size_t entries = (size_t)forest->tree_count * switch_count;

	forest->exits = memset(xmalloc(entries), NO_ROUTE, entries);
	return forest;
}

void forest_destroy(struct forest *forest)
{
	bundles_destroy(forest->bundles);
	free(forest->trees);
	free(forest->first_tree);
	free(forest->exits);
	free(forest);
}

void tree_flows_init(struct tree_flows *flows, const struct forest *forest)
{
	uint32_t count = forest->graph->switch_count;

	flows->senders = xcalloc(count, sizeof(uint32_t));
	flows->links = xcalloc(count, sizeof(uint32_t));
	flows->waiting = xcalloc(count, sizeof(uint32_t));
	flows->ready = xcalloc(count + 1, sizeof(uint32_t));
}

void tree_flows_clear(struct tree_flows *flows)
{
	free(flows->senders);
	free(flows->links);
	free(flows->waiting);
	free(flows->ready);
}

/* A switch passes its senders on once it has heard from all that forward to it. */
void tree_flows_count(struct tree_flows *flows, const struct forest *forest, uint32_t tree)
{
	const struct graph *graph = forest->graph;
	uint32_t switch_count = graph->switch_count, ready_count = 0;

	for (uint32_t at = 0; at < switch_count; at++) {
		uint32_t link = flows->links[at] = forest_link(forest, tree, at);

		flows->senders[at] = graph->switches[at].host_count;
		if (link != NO_INDEX)
			flows->waiting[graph->links[link].to]++;
	}
	for (uint32_t at = 0; at < switch_count; at++) {
		flows->ready[ready_count] = at;
		ready_count += !flows->waiting[at];
	}
	for (uint32_t i = 0; i < ready_count; i++) {
		uint32_t at = flows->ready[i];

		if (flows->links[at] == NO_INDEX)
			continue;
		uint32_t next = graph->links[flows->links[at]].to;

		flows->senders[next] += flows->senders[at];
		flows->ready[ready_count] = next;
		ready_count += !--flows->waiting[next];
	}
}

void forest_for_each_lid(const struct forest *forest,
			 void (*visit)(void *context, const struct graph_target *target,
				       unsigned int lid, uint32_t tree),
			 void *context)
{
	for (uint32_t sink = 0; sink < forest->graph->switch_count; sink++) {
		const struct graph_target *targets = graph_targets_of(forest->graph, sink);
		uint32_t first = forest->first_tree[sink], next_own = first;
		uint32_t tree_count = forest->first_tree[sink + 1] - first;

		for (unsigned int i = 0; i < forest->graph->switches[sink].target_count; i++) {
			bool has_own = targets[i].is_host && forest->grain == TREE_PER_LID;

			for (unsigned int offset = 0; offset < targets[i].lid_count; offset++)
				visit(context, &targets[i], targets[i].lid + offset,
				      has_own ? next_own++ : first + offset % tree_count);
		}
	}
}

struct writer {
	const struct forest *forest;
	struct tables *out;
	struct tree_flows flows;
	uint32_t counted_tree;
	uint32_t *routes;      /* by cable */
	uint32_t *next_cables; /* by switch, for the latest LID */
};

/* The cable that would be the least busy with these senders; not that of the port's last LID. */
static uint32_t choose_cable(struct writer *writer, uint32_t link, uint32_t senders, uint32_t taken)
{
	const struct bundles *bundles = writer->forest->bundles;
	uint32_t best = bundles->first_cable[link];
	float least = -1;

	for (uint32_t cable = best; cable < bundles->first_cable[link + 1]; cable++) {
		float busy = (float)(writer->routes[cable] + senders) *
			     bundles->cables->links[cable].cost;

		if (cable != taken && (least < 0 || busy < least)) {
			least = busy;
			best = cable;
		}
	}
	writer->routes[best] += senders;
	return best;
}

static void write_over_bundles(void *context, const struct graph_target *target, unsigned int lid,
			       uint32_t tree)
{
	struct writer *writer = context;
	const struct tree_flows *flows = &writer->flows;

	if (tree != writer->counted_tree)
		tree_flows_count(&writer->flows, writer->forest, tree);
	writer->counted_tree = tree;
	for (uint32_t at = 0; at < writer->forest->graph->switch_count; at++) {
		uint32_t taken = lid == target->lid ? NO_INDEX : writer->next_cables[at];
		uint32_t senders = target->is_host ? flows->senders[at] : 0;

		writer->next_cables[at] =
			flows->links[at] == NO_INDEX ?
				NO_INDEX :
				choose_cable(writer, flows->links[at], senders, taken);
	}
	graph_write_routes(writer->forest->bundles->cables, target, lid, writer->next_cables,
			   writer->out);
}

/* Without parallel cables, each link is the cable of the same index. */
static void write_over_cables(void *context, const struct graph_target *target, unsigned int lid,
			      uint32_t tree)
{
	struct writer *writer = context;
	const struct graph *graph = writer->forest->graph;

	if (tree != writer->counted_tree)
		for (uint32_t at = 0; at < graph->switch_count; at++)
			writer->next_cables[at] = forest_link(writer->forest, tree, at);
	writer->counted_tree = tree;
	graph_write_routes(graph, target, lid, writer->next_cables, writer->out);
}

void forest_write(const struct forest *forest, struct tables *out)
{
	const struct graph *cables = forest->bundles->cables;
	bool has_bundles = cables->link_count > forest->graph->link_count;
	struct writer writer = {
		.forest = forest,
		.out = out,
		.counted_tree = NO_INDEX,
		.routes = xcalloc(cables->link_count, sizeof(uint32_t)),
		.next_cables = xcalloc(cables->switch_count, sizeof(uint32_t)),
	};

	tree_flows_init(&writer.flows, forest);
	graph_clear_routes(out);
	forest_for_each_lid(forest, has_bundles ? write_over_bundles : write_over_cables, &writer);
	tree_flows_clear(&writer.flows);
	free(writer.routes);
	free(writer.next_cables);
}
