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
	topology_unref(view->topology);
	tables_unref(view->tables);
	config_unref(view->config);
	free(view->nodes);
	free(view->ports);
	free(view->pkeys);
	free(view->managers);
	free(view);
}
