#include "sm/model/view.h"

#include "base/alloc.h"

const struct view *view_ref(const struct view *view)
{
	UNCONST(struct view, view)->references++;
	return view;
}

void view_unref(const struct view *shared)
{
	struct view *view = UNCONST(struct view, shared);

	if (!view || --view->references)
		return;
	for (uint32_t node = 0; node < view->topology->node_count; node++)
		view_node_unref(view->nodes[node]);
	topology_unref(view->topology);
	tables_unref(view->tables);
	config_unref(view->config);
	free(view->nodes);
	free(view->managers);
	free(view);
}

const struct view_node *view_node_ref(const struct view_node *node)
{
	UNCONST(struct view_node, node)->references++;
	return node;
}

void view_node_unref(const struct view_node *shared)
{
	struct view_node *node = UNCONST(struct view_node, shared);

	if (node && !--node->references)
		free(node);
}
