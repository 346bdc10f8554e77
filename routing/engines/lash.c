/*
 * Layered shortest paths: one path each way between two switches, both on the same SL. An SL is
 * therefore also right for the replies.
 */
#include <errno.h>

#include "routing/engines/general/layers.h"
#include "routing/engines/general/shortest.h"
#include "routing/engines/registry.h"

static int route_trees(struct tree_set *tree_set, struct tables *out, struct error *why)
{
	const struct layer_rules rules = { .reversible = true };
	int status = shortest_route_hosts(tree_set, NULL);

	if (!status) {
		shortest_route_management(tree_set, NULL);
		status = layers_write(tree_set, &rules, out, why);
	}
	if (status == -ENOTSUP) {
		shortest_route_plainly(tree_set);
		status = layers_write(tree_set, &rules, out, why);
		if (!status)
			error_set(why, 0, "its paths are not balanced, for that needs more VLs");
	}
	return status;
}

static int route_lash(const struct routing_input *in, struct tables *out, struct error *why)
{
	struct tree_set *tree_set = tree_set_create(in, TREE_PER_SWITCH);
	int status = layers_check_shortest(tree_set, why);

	if (!status)
		status = route_trees(tree_set, out, why);
	tree_set_destroy(tree_set);
	return status;
}

const struct routing_engine lash_engine = {
	.name = "lash",
	.summary = "a shortest path for each pair of switches, with the same SL both ways",
	.route = route_lash,
};
