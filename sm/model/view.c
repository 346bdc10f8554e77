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

bool view_find_local_pkey(const struct view *view, uint16_t pkey, uint16_t *index)
{
	size_t count;
	const uint16_t *keys = view_pkeys(view, view->local_port, &count);
	bool is_found = false;

	for (size_t i = 0; i < count; i++) {
		if ((keys[i] ^ pkey) & PKEY_BASE_MASK)
			continue;
		*index = (uint16_t)i;
		is_found = true;
		if (keys[i] & PKEY_FULL)
			break;
	}
	return is_found;
}

struct mad_address view_agent_address(const struct view *view, uint16_t lid)
{
	struct mad_address address = { .lid = lid,
				       .qpn = 1,
				       .sl = (uint8_t)view->config->options.sm_sl };

	/* Every port is at least a limited member of the default partition. */
	view_find_local_pkey(view, PKEY_DEFAULT, &address.pkey_index);
	if (view->tables)
		address.sl = tables_path_sl(view->tables, view->local_port, lid, address.sl);
	return address;
}
