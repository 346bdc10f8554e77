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

/* Where the route to any port leaves the node before. */
static uint32_t exit_before(const struct view *view, uint32_t port)
{
	const struct node *node = topology_node_of(view->topology, port);

	return view->ports[node->type == NODE_SWITCH ? node->first_port : port].via;
}

void view_address_smp(const struct view *view, uint32_t end_port, uint8_t method,
		      uint16_t attribute, uint32_t modifier, struct mad_request *request)
{
	struct smp_path path = { 0 };
	uint32_t exit = exit_before(view, end_port);

	for (uint32_t at = exit; at != NO_INDEX && path.hops < SMP_MAX_HOPS;
	     at = exit_before(view, at))
		path.hops++;
	for (unsigned int hop = path.hops; hop; hop--, exit = exit_before(view, exit))
		path.ports[hop] = view->topology->ports[exit].number;
	/* Cut off during the round. An empty route would reach the manager's own node instead. */
	if (!path.hops && end_port != view->local_port)
		path = (struct smp_path){ .hops = 1, .ports = { 0, NO_ROUTE } };
	smp_init_directed(request->mad, &path, method, attribute, modifier,
			  view->ports[end_port].info.m_key);
	request->address.lid = MAD_PERMISSIVE_LID;
	request->target = topology_node_of(view->topology, end_port)->guid;
}
