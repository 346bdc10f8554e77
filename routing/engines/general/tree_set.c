#include "routing/engines/general/tree_set.h"

#include <string.h>

#include "base/alloc.h"
#include "base/transpose.h"

/* Few fabrics have more disjoint paths to offer, and each tree costs time and VLs. */
enum { MAX_TREES_PER_SWITCH = 4 };

static void add_trees_of(struct tree_set *tree_set, uint32_t sink, size_t *capacity)
{
	const struct graph_target *hosts = graph_targets_of(tree_set->graph, sink);
	uint16_t host_count = tree_set->graph->switches[sink].host_count;
	unsigned int shared_trees = tree_set->grain == TREE_PER_SWITCH || !host_count;

	tree_set->first_tree[sink] = tree_set->tree_count;
	for (unsigned int host = 0; host < host_count; host++) {
		if (tree_set->grain == TREE_PER_SWITCH) {
			shared_trees = MAX(shared_trees, hosts[host].lid_count);
			continue;
		}
		for (uint8_t offset = 0; offset < hosts[host].lid_count; offset++)
			*ARRAY_PUSH(tree_set->trees, tree_set->tree_count, *capacity) =
				(struct sink_tree){ sink, 1, offset };
	}
	for (unsigned int i = 0; i < MIN(shared_trees, MAX_TREES_PER_SWITCH); i++)
		*ARRAY_PUSH(tree_set->trees, tree_set->tree_count, *capacity) =
			(struct sink_tree){ sink, host_count, (uint8_t)i };
}

struct tree_set *tree_set_create(const struct routing_input *in, enum tree_grain grain)
{
	struct tree_set *tree_set = xcalloc(1, sizeof(*tree_set));
	uint32_t switch_count = in->topology->switch_count;
	size_t capacity = 0;

	tree_set->in = in;
	tree_set->bundles = bundles_create(in->topology);
	tree_set->graph = &tree_set->bundles->graph;
	tree_set->grain = grain;
	tree_set->first_tree = xcalloc(switch_count + 1, sizeof(*tree_set->first_tree));
	for (uint32_t sink = 0; sink < switch_count; sink++)
		add_trees_of(tree_set, sink, &capacity);
	tree_set->first_tree[switch_count] = tree_set->tree_count;

	size_t entries = (size_t)tree_set->tree_count * switch_count;

	/* The last tree, too, may be read in whole tiles. */
	tree_set->exits = memset(xmalloc_matrix(entries + TILE), NO_ROUTE, entries + TILE);
	return tree_set;
}

void tree_set_destroy(struct tree_set *tree_set)
{
	bundles_destroy(tree_set->bundles);
	free(tree_set->trees);
	free(tree_set->first_tree);
	free(tree_set->exits);
	free(tree_set);
}

bool tree_set_next_management(const struct tree_set *tree_set, const uint8_t *sink_kinds,
			      unsigned int kind, uint32_t *cursor, struct tree_batch *batch)
{
	for (batch->count = 0; *cursor < tree_set->tree_count && batch->count < BATCH_TREES;
	     ++*cursor) {
		const struct sink_tree *tree = &tree_set->trees[*cursor];

		if (!tree->hosts && (!sink_kinds || sink_kinds[tree->sink] == kind))
			batch->trees[batch->count++] = *cursor;
	}
	return batch->count;
}

void tree_set_for_each_lid(const struct tree_set *tree_set,
			   void (*visit)(void *context, const struct graph_target *target,
					 unsigned int lid, uint32_t tree),
			   void *context)
{
	for (uint32_t sink = 0; sink < tree_set->graph->switch_count; sink++) {
		const struct graph_target *targets = graph_targets_of(tree_set->graph, sink);
		uint32_t first = tree_set->first_tree[sink], next_own = first;
		uint32_t tree_count = tree_set->first_tree[sink + 1] - first;

		for (unsigned int i = 0; i < tree_set->graph->switches[sink].target_count; i++) {
			bool has_own = targets[i].is_host && tree_set->grain == TREE_PER_LID;

			for (unsigned int offset = 0; offset < targets[i].lid_count; offset++)
				visit(context, &targets[i], targets[i].lid + offset,
				      has_own ? next_own++ : first + offset % tree_count);
		}
	}
}

struct spreader {
	const uint8_t *by_tree, **by_lid;
	size_t switch_count;
};

static void note_column(void *context, const struct graph_target *target, unsigned int lid,
			uint32_t tree)
{
	struct spreader *spreader = context;

	spreader->by_lid[lid] = spreader->by_tree + tree * spreader->switch_count;
}

void tree_set_spread(const struct tree_set *tree_set, const uint8_t *by_tree, uint8_t unserved,
		     uint8_t *matrix, size_t stride)
{
	size_t count = tree_set->graph->switch_count;
	uint8_t *no_tree = memset(xmalloc(count), unserved, count);
	struct spreader spreader = { by_tree, xcalloc(stride, sizeof(uint8_t *)), count };

	for (size_t lid = 0; lid < stride; lid++)
		spreader.by_lid[lid] = no_tree;
	tree_set_for_each_lid(tree_set, note_column, &spreader);
	for (size_t first = 0; first < stride; first += LFT_BLOCK_LIDS) {
		size_t at = 0, end = first + LFT_BLOCK_LIDS;

		for (; at + TILE <= count; at += TILE)
			for (size_t lid = first; lid < end; lid += TILE)
				transpose_tile(&spreader.by_lid[lid], at,
					       matrix + at * stride + lid, stride);
		for (; at < count; at++)
			for (size_t lid = first; lid < end; lid++)
				matrix[at * stride + lid] = spreader.by_lid[lid][at];
	}
	free(spreader.by_lid);
	free(no_tree);
}

struct writer {
	const struct tree_set *tree_set;
	struct tables *out;
	uint32_t *bundled, bundled_count; /* the switches that have parallel cables */
	struct sender_count {
		uint32_t tree, senders;
	} * counts;	       /* by switch, for the tree that it was last counted on */
	uint32_t *routes;      /* by cable */
	uint32_t *last_cables; /* by switch: the cable that the previous LID took */
};

/* The hosts that send through a switch. */
static uint32_t count_senders(struct writer *writer, uint32_t tree, uint32_t at)
{
	const struct graph *graph = writer->tree_set->graph;
	uint32_t senders = graph->switches[at].host_count;

	if (writer->counts[at].tree == tree)
		return writer->counts[at].senders;
	GRAPH_FOR_EACH_LINK(link, graph, at)
		if (tree_set_link(writer->tree_set, tree, graph->links[link].to) ==
		    graph->links[link].reverse)
			senders += count_senders(writer, tree, graph->links[link].to);
	writer->counts[at] = (struct sender_count){ tree, senders };
	return senders;
}

/*
 * The link's cable that would be least busy with these senders. It avoids taken, the cable of the
 * port's previous LID.
 */
static uint32_t choose_cable(struct writer *writer, uint32_t link, uint32_t senders, uint32_t taken)
{
	const struct bundles *bundles = writer->tree_set->bundles;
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

/* Sets a LID's entry on its own switch, and on those with a choice of parallel cables. */
static void finish_column(void *context, const struct graph_target *target, unsigned int lid,
			  uint32_t tree)
{
	struct writer *writer = context;
	const struct bundles *bundles = writer->tree_set->bundles;

	tables_row(writer->out, target->switch_index)[lid] = target->port;
	for (uint32_t i = 0; i < writer->bundled_count; i++) {
		uint32_t at = writer->bundled[i], link = tree_set_link(writer->tree_set, tree, at);
		uint32_t taken = lid == target->lid ? NO_INDEX : writer->last_cables[at];

		writer->last_cables[at] = NO_INDEX;
		if (link == NO_INDEX ||
		    bundles->first_cable[link + 1] == bundles->first_cable[link] + 1)
			continue;
		writer->last_cables[at] = choose_cable(
			writer, link, target->is_host ? count_senders(writer, tree, at) : 0, taken);
		tables_row(writer->out, at)[lid] =
			bundles->cables->links[writer->last_cables[at]].port;
	}
}

/* Replaces each exit in a switch's row by the port of that link's first cable. */
static void translate_exits(const struct graph *graph, uint32_t at, uint8_t *row, size_t length)
{
	uint8_t ports[NO_ROUTE + 1];

	ports[NO_ROUTE] = NO_ROUTE;
	GRAPH_FOR_EACH_LINK(link, graph, at)
		ports[link - graph_links_begin(graph, at)] = graph->links[link].port;
#pragma GCC unroll 8
	for (size_t lid = 0; lid < length; lid++)
		row[lid] = ports[row[lid]];
}

void tree_set_write(const struct tree_set *tree_set, struct tables *out)
{
	const struct graph *graph = tree_set->graph, *cables = tree_set->bundles->cables;
	struct writer writer = {
		.tree_set = tree_set,
		.out = out,
		.bundled = xcalloc(cables->switch_count, sizeof(uint32_t)),
		.counts = xcalloc(cables->switch_count, sizeof(*writer.counts)),
		.routes = xcalloc(cables->link_count, sizeof(uint32_t)),
		.last_cables = xcalloc(cables->switch_count, sizeof(uint32_t)),
	};

	tree_set_spread(tree_set, tree_set->exits, NO_ROUTE, out->ports, out->stride);
	for (uint32_t at = 0; at < graph->switch_count; at++) {
		writer.counts[at].tree = NO_INDEX;
		translate_exits(graph, at, tables_row(out, at), out->stride);
		if (cables->switches[at].link_count > graph->switches[at].link_count)
			writer.bundled[writer.bundled_count++] = at;
	}
	tree_set_for_each_lid(tree_set, finish_column, &writer);
	free(writer.counts);
	free(writer.bundled);
	free(writer.routes);
	free(writer.last_cables);
}
