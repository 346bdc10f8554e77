/*
 * Minimal routes on a Dragonfly or Dragonfly+: as few cables between groups as possible, then as
 * few hops. A packet changes to a second VL when it enters a group. The SL-to-VL maps do that by
 * ports alone, so the routes of a whole fabric are safe on any SL. Detours around missing cables
 * can need further pairs of VLs, and then their paths get an SL.
 */

#include "base/alloc.h"
#include "routing/engines/general/groups.h"
#include "routing/engines/general/layers.h"
#include "routing/engines/general/shortest.h"
#include "routing/engines/general/vl_plan.h"
#include "routing/engines/registry.h"

enum { CLASS_LOCAL = CLASS_LINK, CLASS_GLOBAL, CLASS_LEAF_UPLINK };

struct dragonfly {
	struct tree_set *tree_set;
	struct groups groups;
	bool *is_global;  /* by link */
	uint8_t *classes; /* by link */
};

static bool takes_second_vl(unsigned int input_class, unsigned int output_class)
{
	return (input_class == CLASS_GLOBAL && output_class == CLASS_LOCAL) ||
	       (input_class == CLASS_LEAF_UPLINK && output_class == CLASS_LEAF_UPLINK);
}

static void classify_links(struct dragonfly *dragonfly)
{
	const struct graph *graph = dragonfly->tree_set->graph;
	const uint32_t *group_of = dragonfly->groups.of_switch;

	for (uint32_t index = 0; index < graph->link_count; index++) {
		const struct graph_link *link = &graph->links[index];

		dragonfly->is_global[index] = group_of[link->from] != group_of[link->to];
		if (dragonfly->is_global[index])
			dragonfly->classes[index] = CLASS_GLOBAL;
		else if (dragonfly->groups.are_trees && graph->switches[link->from].host_count)
			dragonfly->classes[index] = CLASS_LEAF_UPLINK;
		else
			dragonfly->classes[index] = CLASS_LOCAL;
	}
}

/* Whether a leaf sends to a spine that is the sink, or that sends out of the group. */
static bool is_short_crossing(const struct dragonfly *dragonfly, uint32_t tree, uint32_t leaf)
{
	const struct tree_set *tree_set = dragonfly->tree_set;
	uint32_t up = tree_set_link(tree_set, tree, leaf);

	if (up == NO_INDEX || dragonfly->classes[up] != CLASS_LEAF_UPLINK)
		return false;
	uint32_t onward = tree_set_link(tree_set, tree, tree_set->graph->links[up].to);

	return onward == NO_INDEX || dragonfly->is_global[onward];
}

/*
 * Management traffic between two spines of a group must pass through a leaf. It takes the first
 * leaf on its way out of the group and the last on its way in, so the two never wait for each
 * other.
 */
static void cross_at_fixed_leaf(const struct dragonfly *dragonfly, uint32_t tree, uint32_t spine)
{
	struct tree_set *tree_set = dragonfly->tree_set;
	const struct graph *graph = tree_set->graph;
	const uint32_t *group_of = dragonfly->groups.of_switch;
	bool is_outbound = group_of[spine] != group_of[tree_set->trees[tree].sink];
	uint32_t down = tree_set_link(tree_set, tree, spine);

	if (down == NO_INDEX || !is_short_crossing(dragonfly, tree, graph->links[down].to))
		return;
	GRAPH_FOR_EACH_LINK(link, graph, spine) {
		if (!is_short_crossing(dragonfly, tree, graph->links[link].to))
			continue;
		tree_set_choose_link(tree_set, tree, spine, link);
		if (is_outbound)
			break;
	}
}

static int route_groups(struct dragonfly *dragonfly, struct tables *out, struct error *why)
{
	const struct layer_rules rules = {
		.reversible = true,
		.takes_second_vl = takes_second_vl,
		.link_classes = dragonfly->classes,
	};
	struct tree_set *tree_set = dragonfly->tree_set;

	if (vl_plan_vl_budget(tree_set) < 2)
		return vl_plan_refuse(tree_set, "a dragonfly needs 2 VLs", why);
	classify_links(dragonfly);
	int status = shortest_route_hosts(tree_set, dragonfly->is_global);

	if (status)
		return status;
	shortest_route_management(tree_set, dragonfly->is_global);
	for (uint32_t tree = 0; dragonfly->groups.are_trees && tree < tree_set->tree_count; tree++)
		for (uint32_t at = 0; at < tree_set->graph->switch_count; at++)
			if (!tree_set->graph->switches[at].host_count)
				cross_at_fixed_leaf(dragonfly, tree, at);
	status = layers_write(tree_set, &rules, out, why);
	if (status)
		return status;
	return error_set(why, 0, "a Dragonfly%s of %u groups",
			 dragonfly->groups.are_trees ? "+" : "", dragonfly->groups.count);
}

static int route_dragonfly(const struct routing_input *in, struct tables *out, struct error *why)
{
	struct dragonfly dragonfly = { .tree_set = tree_set_create(in, TREE_PER_LID) };
	const struct graph *graph = dragonfly.tree_set->graph;
	int status = groups_infer(&dragonfly.groups, graph, why);

	if (!status) {
		dragonfly.is_global = xcalloc(graph->link_count, sizeof(*dragonfly.is_global));
		dragonfly.classes = xmalloc(graph->link_count);
		status = route_groups(&dragonfly, out, why);
		free(dragonfly.is_global);
		free(dragonfly.classes);
		free(dragonfly.groups.of_switch);
	}
	tree_set_destroy(dragonfly.tree_set);
	return status;
}

const struct routing_engine dragonfly_engine = {
	.name = "dragonfly",
	.summary = "minimal routes on a Dragonfly or Dragonfly+, with two VLs",
	.route = route_dragonfly,
};
