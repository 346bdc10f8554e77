/*
 * The engine for any graph and any number of VLs. Like the Nue algorithm, it searches for paths
 * only among turns that keep a VL's dependency graph acyclic, and gives each destination one VL.
 * Nue grants turns as routes ask for them, and can reach a dead end. Here an ordering settles them
 * beforehand, which leaves none and balances better.
 */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "routing/engines/general/ordering.h"
#include "routing/engines/general/plan.h"
#include "routing/engines/general/prices.h"
#include "routing/engines/registry.h"

/* About a second's worth. */
enum { SPARE_WORK = 400 * 1000 * 1000 };

/* The LIDs of a port part where that costs about one hop more. */
#define SIBLING_PRICE 2.0F

struct nue {
	struct forest *forest;
	struct ordering *layers[SL_COUNT];
	unsigned int layer_count;
	uint8_t *sink_layers; /* by switch; SL_COUNT until chosen */
};

/* A destination keeps its SL, since connections that are open go on using it. */
static void recall_layers(struct nue *nue)
{
	const struct forest *forest = nue->forest;
	uint8_t *previous = plan_previous_sls(forest);
	size_t switch_count = forest->graph->switch_count;

	for (uint32_t sink = 0; sink < switch_count; sink++) {
		uint8_t sl = previous ? previous[forest->first_tree[sink] * switch_count + sink] :
					SL_COUNT;

		nue->sink_layers[sink] = sl < nue->layer_count ? sl : SL_COUNT;
	}
	free(previous);
}

static uint8_t cheapest_layer(struct nue *nue, uint32_t tree, const float *prices)
{
	float least = INFINITY;
	uint8_t best = 0;

	for (uint8_t layer = 0; nue->layer_count > 1 && layer < nue->layer_count; layer++) {
		float cost = ordering_route(nue->layers[layer], nue->forest, tree, prices);

		if (cost < least) {
			least = cost;
			best = layer;
		}
	}
	return best;
}

static void build_tree(void *context, uint32_t tree, const float *prices)
{
	struct nue *nue = context;
	uint8_t *layer = &nue->sink_layers[nue->forest->trees[tree].sink];

	if (*layer == SL_COUNT)
		*layer = cheapest_layer(nue, tree, prices);
	ordering_route(nue->layers[*layer], nue->forest, tree, prices);
}

static void attach_plan(const struct nue *nue, struct tables *out)
{
	const struct forest *forest = nue->forest;
	size_t switch_count = forest->graph->switch_count;
	unsigned int used = 1;

	for (uint32_t sink = 0; sink < switch_count; sink++)
		used = MAX(used, nue->sink_layers[sink] + 1U);
	if (used == 1)
		return;
	uint8_t *sls = xcalloc(forest->tree_count, switch_count);

	for (uint32_t tree = 0; tree < forest->tree_count; tree++)
		memset(sls + tree * switch_count, nue->sink_layers[forest->trees[tree].sink],
		       switch_count);
	plan_attach(forest, &(struct vl_scheme){ .sls = used, .vls = used }, out);
	plan_set_path_sls(forest, sls, out);
	free(sls);
}

static int route_nue(const struct routing_input *in, struct tables *out, struct error *why)
{
	struct forest *forest = forest_create(in, TREE_PER_LID);
	struct nue nue = {
		.forest = forest,
		.layer_count = plan_vl_budget(forest),
		.sink_layers = xmalloc(forest->graph->switch_count),
	};
	const struct tree_builder builder = { build_tree, &nue, SIBLING_PRICE, SPARE_WORK };

	for (unsigned int layer = 0; layer < nue.layer_count; layer++)
		nue.layers[layer] = ordering_create(forest->graph, ORDER_BY_ADJACENCY, layer);
	recall_layers(&nue);
	int status = prices_negotiate(forest, &builder);

	if (!status) {
		for (uint32_t tree = 0; tree < forest->tree_count; tree++)
			if (!forest->trees[tree].hosts)
				build_tree(&nue, tree, NULL);
		forest_write(forest, out);
		attach_plan(&nue, out);
		if (out->plan)
			plan_remark_one_way(why);
	}
	for (unsigned int layer = 0; layer < nue.layer_count; layer++)
		ordering_destroy(nue.layers[layer]);
	free(nue.sink_layers);
	forest_destroy(forest);
	return status;
}

const struct routing_engine nue_engine = {
	.name = "nue",
	.summary = "balanced and deadlock-free on any fabric, with any number of VLs",
	.route = route_nue,
};
