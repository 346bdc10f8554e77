/* Balanced shortest paths for each LID: as they are (sssp), or sorted into VLs (dfsssp). */
#include <errno.h>

#include "routing/engines/general/layers.h"
#include "routing/engines/general/shortest.h"
#include "routing/engines/general/vl_plan.h"
#include "routing/engines/large_tree.h"
#include "routing/engines/registry.h"

static int find_paths(struct tree_set *tree_set)
{
	int status = shortest_route_hosts(tree_set, NULL);

	if (!status)
		shortest_detour_management(tree_set);
	return status;
}

static int route_sssp(const struct routing_input *in, struct tables *out, struct error *why)
{
	if (large_tree_route(in, out, why))
		return 0;

	struct tree_set *tree_set = tree_set_create(in, TREE_PER_LID);
	int status = find_paths(tree_set);

	if (!status)
		tree_set_write(tree_set, out);
	tree_set_destroy(tree_set);
	return status;
}

/* SLs that are right for replies too are preferred, but need more VLs. */
static int write_in_layers(const struct tree_set *tree_set, struct tables *out, struct error *why)
{
	int status = layers_write(tree_set, &(struct layer_rules){ .reversible = true }, out, why);

	if (status != -ENOTSUP || vl_plan_vl_budget(tree_set) == 1)
		return status;
	status = layers_write(tree_set, &(struct layer_rules){ 0 }, out, why);
	if (!status)
		vl_plan_remark_one_way(why);
	return status;
}

static int route_dfsssp(const struct routing_input *in, struct tables *out, struct error *why)
{
	if (large_tree_route(in, out, why))
		return 0;

	struct tree_set *tree_set = tree_set_create(in, TREE_PER_LID);
	int status = layers_check_shortest(tree_set, why);

	if (!status)
		status = find_paths(tree_set);
	if (!status)
		status = write_in_layers(tree_set, out, why);
	tree_set_destroy(tree_set);
	return status;
}

const struct routing_engine sssp_engine = {
	.name = "sssp",
	.summary = "shortest paths, balanced over the whole fabric; may have credit loops",
	.route = route_sssp,
};

const struct routing_engine dfsssp_engine = {
	.name = "dfsssp",
	.summary = "sssp's paths, spread over VLs until none has a credit loop",
	.route = route_dfsssp,
};
