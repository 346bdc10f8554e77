#include "routing/engines/tree/route.h"

#include <errno.h>

#include "base/alloc.h"
#include "routing/engines/tree/balance.h"
#include "routing/engines/tree/order.h"
#include "routing/engines/tree/rows.h"

struct allowed *tree_allowed(const struct hierarchy *hierarchy, const struct routing_input *in)
{
	uint32_t *order = order_switches(hierarchy);
	struct allowed *allowed = allowed_up_down(hierarchy->graph, order, routing_threads(in));

	free(order);
	return allowed;
}

int tree_route_on(const struct hierarchy *hierarchy, const struct allowed *allowed,
		  const struct routing_input *in, struct tables *out)
{
	const struct graph *graph = hierarchy->graph;

	if (routing_is_cancelled(in))
		return -ECANCELED;
	struct down_paths *down_paths = down_paths_create(hierarchy, in->options);
	bool on_down_paths = rows_fill(hierarchy, allowed, down_paths, routing_threads(in), out);

	/* Measuring the loads would take longer than all the rest, only to find them equal. */
	if (!on_down_paths || !down_paths->even || graph->mixed_rates) {
		uint32_t *ranks = allowed_link_ranks(allowed);

		balance_tables(graph, ranks, in, out);
		free(ranks);
	}
	down_paths_destroy(down_paths);
	return routing_is_cancelled(in) ? -ECANCELED : 0;
}

int tree_route(const struct hierarchy *hierarchy, const struct routing_input *in,
	       struct tables *out)
{
	struct allowed *allowed = tree_allowed(hierarchy, in);
	int status = tree_route_on(hierarchy, allowed, in, out);

	allowed_destroy(allowed);
	return status;
}

struct hierarchy *tree_or_flat(const struct graph *graph, const struct routing_input *in)
{
	struct hierarchy *hierarchy = hierarchy_create(graph, in, RANK_AS_TREE);

	if (hierarchy->root_count || !hierarchy_check_tree(hierarchy, NULL))
		return hierarchy;
	hierarchy_destroy(hierarchy);
	return hierarchy_create(graph, in, RANK_FLAT);
}

void tree_describe(const struct hierarchy *hierarchy, const struct routing_input *in,
		   struct error *remark)
{
	unsigned int levels = hierarchy_levels(hierarchy);

	if (hierarchy->graph->switch_count < 2)
		error_set(remark, 0, "%s switch", levels ? "a single" : "a fabric with no");
	else if (hierarchy->graph->switch_count == 2 && !hierarchy->root_count)
		error_set(remark, 0, "two switches");
	else if (levels < 2 && !hierarchy->root_count)
		error_set(remark, 0, "no levels; ordered outward from the most central switch");
	else
		error_set(remark, 0, "a tree of %u level%s with %u switch%s on top%s", levels,
			  levels == 1 ? "" : "s", hierarchy->top_count,
			  hierarchy->top_count == 1 ? "" : "es",
			  hierarchy->root_count ? ", as the root list says" : "");
	if (in->options->roots.count && !hierarchy->root_count)
		error_set(remark, 0, "%s; none of the listed roots is in the fabric", remark->text);
}
