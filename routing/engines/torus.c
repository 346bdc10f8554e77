/*
 * Dimension order on a mesh, torus or hypercube. dor stays on one VL. torus-2QoS takes the shorter
 * way round each ring: a bit of the SL says whether a path crosses that ring's dateline, and picks
 * the VL on it. The SL depends on coordinates alone, so it is the same both ways and after a fault.
 */
#include <errno.h>

#include "base/alloc.h"
#include "routing/engines/general/dimension_order.h"
#include "routing/engines/general/vl_plan.h"
#include "routing/engines/registry.h"
#include "routing/verify/verify.h"

/* In a shorter ring, every switch is a neighbour of every other. */
enum { SHORTEST_RING_WITH_DATELINE = 4 };

struct torus {
	struct tree_set *tree_set;
	struct grid grid;
	uint8_t sl_bits[GRID_MAX_DIMENSIONS]; /* 0 for a dimension without a dateline */
	unsigned int sls;
	unsigned int dateline_vls;
	bool has_detour_vls; /* twice the VLs: a turn to an earlier dimension uses the upper half */
};

static unsigned int torus_vl(const void *context, unsigned int sl, unsigned int input_class,
			     unsigned int output_class)
{
	const struct torus *torus = context;
	unsigned int dimension = output_class - CLASS_LINK;
	bool crosses = dimension < torus->grid.dimensions && sl & torus->sl_bits[dimension];
	bool turns_back = torus->has_detour_vls && input_class > output_class;

	return crosses + turns_back * torus->dateline_vls;
}

static int assign_sl_bits(struct torus *torus, struct error *why)
{
	unsigned int rings = 0;

	for (unsigned int dimension = 0; dimension < torus->grid.dimensions; dimension++) {
		const struct grid_axis *axis = &torus->grid.axes[dimension];

		if (axis->wraps && axis->length >= SHORTEST_RING_WITH_DATELINE)
			torus->sl_bits[dimension] = (uint8_t)(1U << rings++);
	}
	torus->sls = 1U << rings;
	torus->dateline_vls = rings ? 2 : 1;
	if (torus->dateline_vls > vl_plan_vl_budget(torus->tree_set))
		return vl_plan_refuse(torus->tree_set, "a torus needs 2 VLs", why);
	if (torus->sls > vl_plan_sl_budget(torus->tree_set))
		return error_set(why, -ENOTSUP,
				 "%u dimensions of rings need %u SLs, and each QoS level has %u",
				 rings, torus->sls, vl_plan_sl_budget(torus->tree_set));
	return 0;
}

static void set_path_sls(const struct torus *torus, struct tables *out)
{
	const struct tree_set *tree_set = torus->tree_set;
	const struct grid *grid = &torus->grid;
	uint8_t *sls = xcalloc(tree_set->tree_count, tree_set->graph->switch_count), *sl = sls;

	for (uint32_t tree = 0; tree < tree_set->tree_count; tree++) {
		const struct grid_point *sink = &grid->points[tree_set->trees[tree].sink];

		for (uint32_t source = 0; source < tree_set->graph->switch_count; source++, sl++)
			for (unsigned int i = 0; i < grid->dimensions; i++)
				if (crosses_dateline(&grid->axes[i], grid->points[source].at[i],
						     sink->at[i]))
					*sl |= torus->sl_bits[i];
	}
	vl_plan_set_path_sls(tree_set, sls, out);
	free(sls);
}

static void attach_plan(struct torus *torus, bool detoured, struct tables *out)
{
	uint32_t link_count = torus->tree_set->graph->link_count;
	uint8_t *classes = xmalloc(link_count);

	/* If SL-to-VL maps are needed anyway, they include VLs for the detours of later repairs. */
	torus->has_detour_vls = (detoured || torus->dateline_vls > 1) &&
				vl_plan_vl_budget(torus->tree_set) >= 2 * torus->dateline_vls;
	for (uint32_t link = 0; link < link_count; link++)
		classes[link] = (uint8_t)(CLASS_LINK + torus->grid.directions[link] / 2);
	const struct vl_scheme scheme = {
		.sls = torus->sls,
		.vls = torus->dateline_vls << torus->has_detour_vls,
		.link_classes = classes,
		.vl_of = torus_vl,
		.context = torus,
	};

	vl_plan_attach(torus->tree_set, &scheme, out);
	set_path_sls(torus, out);
	if (out->vl_plan)
		out->vl_plan->sls_follow_shape = true;
	free(classes);
}

/*
 * Tries the detours on each side. If none is safe, the last tables stay, for the caller to refuse.
 */
static int route_grid(struct torus *torus, enum ring_rule rule, struct tables *out,
		      struct error *why)
{
	if (rule == RINGS_WITH_DATELINE && assign_sl_bits(torus, why))
		return -ENOTSUP;
	for (enum detour_side side = 0; side < DETOUR_SIDES; side++) {
		bool detoured;

		if (dimension_order_route(torus->tree_set, &torus->grid, rule, side, &detoured))
			return -ECANCELED;
		tree_set_write(torus->tree_set, out);
		if (rule == RINGS_WITH_DATELINE && !side)
			attach_plan(torus, detoured, out);
		if (!detoured || verify_is_sound(out, torus->tree_set->in->options->threads))
			break;
	}
	grid_describe(&torus->grid, why);
	return 0;
}

static int route(const struct routing_input *in, enum ring_rule rule, struct tables *out,
		 struct error *why)
{
	struct torus torus = { .tree_set = tree_set_create(in, TREE_PER_SWITCH) };
	int status = grid_infer(&torus.grid, torus.tree_set->graph, why);

	if (!status) {
		status = route_grid(&torus, rule, out, why);
		grid_clear(&torus.grid);
	}
	tree_set_destroy(torus.tree_set);
	return status;
}

static int route_dor(const struct routing_input *in, struct tables *out, struct error *why)
{
	return route(in, RINGS_OPENED, out, why);
}

static int route_torus(const struct routing_input *in, struct tables *out, struct error *why)
{
	return route(in, RINGS_WITH_DATELINE, out, why);
}

const struct routing_engine dor_engine = {
	.name = "dor",
	.summary = "dimension order on a mesh, hypercube or torus, with one VL",
	.route = route_dor,
};

const struct routing_engine torus_engine = {
	.name = "torus-2QoS",
	.summary = "dimension order with datelines: shortest paths on a torus, with two VLs",
	.route = route_torus,
};
