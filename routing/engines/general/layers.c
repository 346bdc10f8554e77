#include "routing/engines/general/layers.h"

#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "routing/engines/general/ordering.h"
#include "routing/engines/general/shortest.h"
#include "routing/engines/general/vl_plan.h"
#include "routing/graph/cdg.h"

/* Whether a layer's graph has a turn. A turn that would have closed a cycle is not tried again. */
enum turn_state { TURN_UNTRIED, TURN_TAKEN, TURN_REFUSED };

/* From one channel to the next. A channel is link * lanes + lane, and a lane is a layer's VL. */
struct turn {
	uint32_t from, to;
	uint32_t index; /* in a layer's states */
	bool is_new;	/* in the layer that is being tried */
};

struct layer {
	struct cdg *cdg;
	uint8_t *states;
};

struct sorter {
	const struct tree_set *tree_set;
	const struct layer_rules *rules;
	unsigned int lanes;
	struct layer layers[SL_COUNT];
	unsigned int layer_count, most_layers;
	/* A turn's index is the column of the channel that it leaves plus the row of the next. */
	uint32_t *columns, *rows;
	uint32_t turn_count;
	/* By tree and source switch. */
	uint8_t *sls;
	const uint8_t *previous_sls;
	/* The turns of the paths that are being placed together. */
	struct turn *pending;
	size_t pending_count, pending_capacity;
};

static void index_turns(struct sorter *sorter)
{
	const struct graph *graph = sorter->tree_set->graph;
	unsigned int lanes = sorter->lanes;

	sorter->columns = xcalloc(graph->link_count, lanes * sizeof(*sorter->columns));
	sorter->rows = xcalloc(graph->link_count, lanes * sizeof(*sorter->rows));
	for (uint32_t channel = 0; channel < graph->link_count * lanes; channel++) {
		const struct graph_link *link = &graph->links[channel / lanes];
		uint32_t entry = link->reverse - graph_links_begin(graph, link->to);

		sorter->columns[channel] = entry * lanes + channel % lanes;
		sorter->rows[channel] = sorter->turn_count;
		sorter->turn_count += graph->switches[link->from].link_count * lanes;
	}
}

/*
 * Multicast runs on SL 0, both ways over a spanning tree. If layer 0 took every turn that fits, no
 * such tree might fit afterwards. So it takes only turns that follow an ordering of the switches,
 * which always leave room for one.
 */
static void keep_room_for_multicast(struct sorter *sorter)
{
	const struct graph *graph = sorter->tree_set->graph;
	struct ordering *ordering = ordering_create(graph, ORDER_BY_ADJACENCY, 0);

	for (uint32_t link = 0; link < graph->link_count; link++)
		GRAPH_FOR_EACH_LINK(next, graph, graph->links[link].to)
			if (!ordering_allows(ordering, link, next))
				sorter->layers[0]
					.states[sorter->columns[link] + sorter->rows[next]] =
					TURN_REFUSED;
	ordering_destroy(ordering);
}

static void open_layer(struct sorter *sorter)
{
	sorter->layers[sorter->layer_count++] = (struct layer){
		.cdg = cdg_create(sorter->tree_set->graph->link_count * sorter->lanes),
		.states = xcalloc(sorter->turn_count, 1),
	};
	if (sorter->layer_count == 1 && sorter->most_layers > 1 && sorter->lanes == 1)
		keep_room_for_multicast(sorter);
}

static void gather_turns(struct sorter *sorter, uint32_t tree, uint32_t source)
{
	const struct layer_rules *rules = sorter->rules;
	const struct graph_link *links = sorter->tree_set->graph->links;
	uint32_t link = tree_set_link(sorter->tree_set, tree, source),
		 channel = link * sorter->lanes;

	while (link != NO_INDEX) {
		uint32_t onward = tree_set_link(sorter->tree_set, tree, links[link].to);
		uint32_t next = onward * sorter->lanes;

		if (onward == NO_INDEX)
			break;
		if (rules->takes_second_vl)
			next += rules->takes_second_vl(rules->link_classes[links[link].reverse],
						       rules->link_classes[onward]);
		if (sorter->pending_count == sorter->pending_capacity)
			sorter->pending = array_make_room(sorter->pending, sorter->pending_count,
							  &sorter->pending_capacity,
							  sizeof(*sorter->pending));
		sorter->pending[sorter->pending_count++] = (struct turn){
			.from = channel,
			.to = next,
			.index = sorter->columns[channel] + sorter->rows[next],
		};
		link = onward;
		channel = next;
	}
}

static void withdraw(struct layer *layer, const struct turn *turns, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (turns[i].is_new) {
			cdg_remove(layer->cdg, turns[i].from, turns[i].to);
			layer->states[turns[i].index] = TURN_UNTRIED;
		}
	}
}

/* Adds all pending turns to a layer, or none. */
static bool try_layer(struct sorter *sorter, unsigned int index)
{
	struct layer *layer = &sorter->layers[index];

	while (sorter->layer_count <= index)
		open_layer(sorter);
	for (size_t i = 0; i < sorter->pending_count; i++)
		if (layer->states[sorter->pending[i].index] == TURN_REFUSED)
			return false;
	for (size_t i = 0; i < sorter->pending_count; i++) {
		struct turn *turn = &sorter->pending[i];

		turn->is_new = layer->states[turn->index] == TURN_UNTRIED;
		if (!turn->is_new)
			continue;
		if (!cdg_try_add(layer->cdg, turn->from, turn->to)) {
			layer->states[turn->index] = TURN_REFUSED;
			withdraw(layer, sorter->pending, i);
			return false;
		}
		layer->states[turn->index] = TURN_TAKEN;
	}
	return true;
}

static size_t entry_of(const struct sorter *sorter, uint32_t tree, uint32_t source)
{
	return (size_t)tree * sorter->tree_set->graph->switch_count + source;
}

/* Finds a layer for the pending turns. Gives most_layers if there is none. */
static unsigned int place_pending(struct sorter *sorter, size_t entry)
{
	unsigned int layer = sorter->previous_sls ? sorter->previous_sls[entry] : SL_COUNT;

	if (layer >= sorter->most_layers || !try_layer(sorter, layer))
		for (layer = 0; layer < sorter->most_layers && !try_layer(sorter, layer);)
			layer++;
	sorter->pending_count = 0;
	return layer;
}

static bool place_each_path(struct sorter *sorter, uint32_t source, uint32_t sink)
{
	const uint32_t *first_tree = sorter->tree_set->first_tree;

	for (uint32_t tree = first_tree[sink]; tree < first_tree[sink + 1]; tree++) {
		size_t entry = entry_of(sorter, tree, source);

		gather_turns(sorter, tree, source);
		sorter->sls[entry] = (uint8_t)place_pending(sorter, entry);
		if (sorter->sls[entry] == sorter->most_layers)
			return false;
	}
	return true;
}

static bool place_both_ways(struct sorter *sorter, uint32_t one, uint32_t other)
{
	const uint32_t *first_tree = sorter->tree_set->first_tree, ends[2] = { one, other };

	for (int i = 0; i < 2; i++)
		for (uint32_t tree = first_tree[ends[i]]; tree < first_tree[ends[i] + 1]; tree++)
			gather_turns(sorter, tree, ends[!i]);
	unsigned int layer = place_pending(sorter, entry_of(sorter, first_tree[one], other));

	for (int i = 0; i < 2; i++)
		for (uint32_t tree = first_tree[ends[i]]; tree < first_tree[ends[i] + 1]; tree++)
			sorter->sls[entry_of(sorter, tree, ends[!i])] = (uint8_t)layer;
	return layer < sorter->most_layers;
}

/* Places the paths between switches with hosts, or all the others. */
static int place_paths(struct sorter *sorter, bool between_hosts)
{
	const struct graph *graph = sorter->tree_set->graph;
	bool reversible = sorter->rules->reversible;

	for (uint32_t sink = 0; sink < graph->switch_count; sink++) {
		if (routing_is_cancelled(sorter->tree_set->in))
			return -ECANCELED;
		for (uint32_t source = reversible ? sink + 1 : 0; source < graph->switch_count;
		     source++) {
			if ((graph->switches[source].host_count &&
			     graph->switches[sink].host_count) != between_hosts)
				continue;
			if (!(reversible ? place_both_ways : place_each_path)(sorter, source, sink))
				return -ENOTSUP;
		}
	}
	return 0;
}

static int sort_paths(struct sorter *sorter, unsigned int most_layers, const uint8_t *previous_sls)
{
	sorter->layer_count = 0;
	sorter->most_layers = most_layers;
	sorter->previous_sls = previous_sls;

	/* With one layer the order makes no difference, and the management paths fail sooner. */
	bool hosts_first = most_layers > 1;
	int status = place_paths(sorter, hosts_first);

	if (!status)
		status = place_paths(sorter, !hosts_first);
	for (unsigned int i = 0; i < sorter->layer_count; i++) {
		cdg_destroy(sorter->layers[i].cdg);
		free(sorter->layers[i].states);
	}
	return status;
}

static unsigned int vl_in_layer(const void *context, unsigned int sl, unsigned int input_class,
				unsigned int output_class)
{
	const struct layer_rules *rules = context;

	return 2 * sl + rules->takes_second_vl(input_class, output_class);
}

static void write_tables(const struct sorter *sorter, struct tables *out)
{
	const struct vl_scheme scheme = {
		.sls = sorter->layer_count,
		.vls = sorter->layer_count * sorter->lanes,
		.link_classes = sorter->rules->link_classes,
		.vl_of = sorter->rules->takes_second_vl ? vl_in_layer : NULL,
		.context = sorter->rules,
	};

	tree_set_write(sorter->tree_set, out);
	vl_plan_attach(sorter->tree_set, &scheme, out);
	vl_plan_set_path_sls(sorter->tree_set, sorter->sls, out);
}

/*
 * One layer is tried first: such routes are safe on any SL, which is worth more than keeping the
 * previous SLs. Next come the previous SLs, and last a fresh start.
 */
static int sort_paths_with_fallbacks(struct sorter *sorter, unsigned int most_layers)
{
	int status = sort_paths(sorter, 1, NULL);

	if (status != -ENOTSUP || most_layers == 1)
		return status;
	uint8_t *previous_sls = vl_plan_previous_sls(sorter->tree_set);

	if (previous_sls)
		status = sort_paths(sorter, most_layers, previous_sls);
	free(previous_sls);
	return status == -ENOTSUP ? sort_paths(sorter, most_layers, NULL) : status;
}

static int refuse(const struct tree_set *tree_set, unsigned int vls, struct error *why)
{
	char need[64];

	snprintf(need, sizeof(need), "its paths need at least %u VLs", vls);
	return vl_plan_refuse(tree_set, need, why);
}

int layers_check_shortest(struct tree_set *tree_set, struct error *why)
{
	return vl_plan_vl_budget(tree_set) == 1 && shortest_must_loop(tree_set) ?
		       refuse(tree_set, 2, why) :
		       0;
}

int layers_write(const struct tree_set *tree_set, const struct layer_rules *rules,
		 struct tables *out, struct error *why)
{
	struct sorter sorter = {
		.tree_set = tree_set,
		.rules = rules,
		.lanes = rules->takes_second_vl ? 2 : 1,
		.sls = xcalloc(tree_set->tree_count, tree_set->graph->switch_count),
	};

	index_turns(&sorter);
	int status = sort_paths_with_fallbacks(&sorter, vl_plan_vl_budget(tree_set) / sorter.lanes);

	if (status == -ENOTSUP)
		refuse(tree_set, (sorter.most_layers + 1) * sorter.lanes, why);
	else if (!status)
		write_tables(&sorter, out);
	free(sorter.columns);
	free(sorter.rows);
	free(sorter.pending);
	free(sorter.sls);
	return status;
}
