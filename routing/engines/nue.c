/*
 * The engine for any graph and any number of VLs. Like the Nue algorithm, it searches for paths
 * only among turns that keep a VL's dependency graph acyclic, and gives each destination one VL.
 * The published algorithm admits turns as routes need them, and can reach a dead end. Here an
 * ordering of the switches fixes the turns beforehand, which has no dead ends and balances better.
 */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/engines/general/ordering.h"
#include "routing/engines/general/prices.h"
#include "routing/engines/general/vl_plan.h"
#include "routing/engines/large_tree.h"
#include "routing/engines/registry.h"

/* Limits the passes after the first to about a second. In trees times links. */
enum { SPARE_WORK = 400 * 1000 * 1000 };

/* The LIDs of one port take different links wherever that costs about one hop more. */
#define SIBLING_PRICE 2.0F

struct nue {
	struct tree_set *tree_set;
	struct ordering *layers[SL_COUNT];
	unsigned int layer_count;
	uint8_t *sink_layers; /* by switch; SL_COUNT until chosen */
};

/* A destination keeps its SL, since connections that are open go on using it. */
static void keep_previous_layers(struct nue *nue)
{
	const struct tree_set *tree_set = nue->tree_set;
	uint8_t *previous = vl_plan_previous_sls(tree_set);
	size_t switch_count = tree_set->graph->switch_count;

	for (uint32_t sink = 0; sink < switch_count; sink++) {
		uint8_t sl = previous ? previous[tree_set->first_tree[sink] * switch_count + sink] :
					SL_COUNT;

		nue->sink_layers[sink] = sl < nue->layer_count ? sl : SL_COUNT;
	}
	free(previous);
}

static uint8_t *layer_of(const struct nue *nue, uint32_t tree)
{
	return &nue->sink_layers[nue->tree_set->trees[tree].sink];
}

/* Each tree takes the layer in which its paths cost least, and its sink stays with that layer. */
static void build_in_cheapest_layers(struct nue *nue, const struct tree_batch *batch,
				     const float *prices)
{
	float least[BATCH_TREES], costs[BATCH_TREES];

	for (unsigned int layer = 0; layer < nue->layer_count; layer++) {
		ordering_find_ways(nue->layers[layer], nue->tree_set, batch, prices);
		ordering_sum_costs(nue->layers[layer], costs);
		for (unsigned int i = 0; i < batch->count; i++) {
			if (layer && costs[i] >= least[i])
				continue;
			least[i] = costs[i];
			*layer_of(nue, batch->trees[i]) = (uint8_t)layer;
		}
	}
	for (unsigned int i = 0; i < batch->count; i++)
		ordering_keep_ways(nue->layers[*layer_of(nue, batch->trees[i])], i,
				   tree_set_exits(nue->tree_set, batch->trees[i]));
}

static void build_trees(void *context, const struct tree_batch *batch, const float *prices)
{
	struct nue *nue = context;
	uint8_t layer = *layer_of(nue, batch->trees[0]);

	if (layer == SL_COUNT)
		build_in_cheapest_layers(nue, batch, prices);
	else
		ordering_route(nue->layers[layer], nue->tree_set, batch, prices);
}

static bool count_routes(void *context, const struct tree_batch *batch, int sign, int32_t *routes)
{
	struct nue *nue = context;
	uint8_t layer = *layer_of(nue, batch->trees[0]);

	for (unsigned int i = 1; i < batch->count; i++)
		if (*layer_of(nue, batch->trees[i]) != layer)
			return false;
	ordering_count_routes(nue->layers[layer], nue->tree_set, batch, sign, routes);
	return true;
}

static void route_management(struct nue *nue)
{
	const struct tree_set *tree_set = nue->tree_set;

	for (unsigned int kind = 0; kind < SINK_KINDS; kind++) {
		struct tree_batch batch;

		for (uint32_t tree = 0;
		     tree_set_next_management(tree_set, nue->sink_layers, kind, &tree, &batch);)
			build_trees(nue, &batch, NULL);
	}
}

static void attach_plan(const struct nue *nue, struct tables *out)
{
	const struct tree_set *tree_set = nue->tree_set;
	size_t switch_count = tree_set->graph->switch_count;
	unsigned int used = 1;

	for (uint32_t sink = 0; sink < switch_count; sink++)
		used = MAX(used, nue->sink_layers[sink] + 1U);
	if (used == 1)
		return;
	uint8_t *sls = xcalloc(tree_set->tree_count, switch_count);

	for (uint32_t tree = 0; tree < tree_set->tree_count; tree++)
		memset(sls + tree * switch_count, nue->sink_layers[tree_set->trees[tree].sink],
		       switch_count);
	vl_plan_attach(tree_set, &(struct vl_scheme){ .sls = used, .vls = used }, out);
	vl_plan_set_path_sls(tree_set, sls, out);
	free(sls);
}

static int route_nue(const struct routing_input *in, struct tables *out, struct error *why)
{
	if (large_tree_route(in, out, why))
		return 0;

	struct tree_set *tree_set = tree_set_create(in, TREE_PER_LID);
	struct nue nue = {
		.tree_set = tree_set,
		.layer_count = vl_plan_vl_budget(tree_set),
		.sink_layers = xmalloc(tree_set->graph->switch_count),
	};
	const struct tree_builder builder = {
		.build = build_trees,
		.count_routes = count_routes,
		.sink_kinds = nue.sink_layers,
		.context = &nue,
		.sibling_price = SIBLING_PRICE,
		.spare_work = SPARE_WORK,
	};

	for (unsigned int layer = 0; layer < nue.layer_count; layer++)
		nue.layers[layer] = ordering_create(tree_set->graph, ORDER_BY_ADJACENCY, layer);
	keep_previous_layers(&nue);
	int status = prices_negotiate(tree_set, &builder);

	if (!status) {
		route_management(&nue);
		tree_set_write(tree_set, out);
		attach_plan(&nue, out);
		if (out->vl_plan)
			vl_plan_remark_one_way(why);
	}
	for (unsigned int layer = 0; layer < nue.layer_count; layer++)
		ordering_destroy(nue.layers[layer]);
	free(nue.sink_layers);
	tree_set_destroy(tree_set);
	return status;
}

const struct routing_engine nue_engine = {
	.name = "nue",
	.summary = "balanced and deadlock-free on any fabric, with any number of VLs",
	.route = route_nue,
};
