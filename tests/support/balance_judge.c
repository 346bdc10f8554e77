#include "tests/support/balance_judge.h"

#include "base/alloc.h"
#include "routing/engines/tree/host_order.h"
#include "routing/multicast/multicast.h"
#include "routing/routing.h"
#include "sm/policy/routing_options.h"
#include "tests/support/test.h"

/* Walks every pair, so that it shares nothing with healing. */
static void count_loads(const struct tables *tables, struct balance_figures *figures)
{
	const struct topology *topology = tables->topology;
	uint32_t *loads = xcalloc(topology->port_count, sizeof(*loads));
	struct route route;

	for (uint32_t from = 0; from < topology->port_count; from++) {
		for (uint32_t i = 0;
		     topology_is_host(topology, from) && i < topology->end_port_count; i++) {
			uint32_t to = topology->end_ports[i];

			if (!topology_is_host(topology, to) ||
			    tables_walk(tables, from, topology->ports[to].lid, &route))
				continue;
			for (unsigned int hop = 1; hop + 1 < route.hops; hop++)
				loads[route.exits[hop]]++;
		}
	}
	for (uint32_t index = 0; index < topology->port_count; index++) {
		const struct port *port = &topology->ports[index];

		figures->max_load = MAX(figures->max_load, loads[index]);
		if (loads[index])
			figures->peak =
				MAX(figures->peak,
				    1e5 * loads[index] / link_rate_mbps(port->lanes, port->speed));
	}
	free(loads);
}

static struct balance_figures measure(const struct tables *tables, const uint32_t *order)
{
	struct balance_figures figures = { 0 };
	struct analysis analysis;

	count_loads(tables, &figures);
	analysis_run(tables, order, 1, &analysis);
	figures.permutation_bandwidth = analysis.permutation_bandwidth;
	figures.shift_bandwidth = analysis.shift_bandwidth;
	analysis_clear(&analysis);
	return figures;
}

static struct topology *with_real_rates(const struct topology *seen, const struct topology *real)
{
	struct topology *topology = topology_copy(seen);

	for (uint32_t index = 0; index < topology->port_count; index++) {
		struct port *port = &topology->ports[index];
		uint32_t same =
			topology_find_port(real, topology->nodes[port->node].guid, port->number);

		if (same == NO_INDEX || !topology_joins_switches(topology, index))
			continue;
		port->lanes = real->ports[same].lanes;
		port->speed = real->ports[same].speed;
	}
	return topology;
}

static bool is_held_by_sls(const struct tables *in_use, const struct tables *fresh)
{
	const struct vl_plan *plan = in_use->vl_plan;

	if (!plan)
		return fresh->vl_plan;
	if ((plan->path_sls && !plan->sls_follow_shape) ||
	    (fresh->vl_plan && tables_sls_differ(in_use, fresh)))
		return true;

	struct tables *under_old_maps = tables_under_vl_plan(fresh, in_use, in_use->topology);
	bool is_safe = multicast_reserve_turns(NULL, under_old_maps);

	tables_unref(under_old_maps);
	return !is_safe;
}

struct balance_verdict balance_judge(const struct rig *rig, unsigned int master)
{
	const struct view *view = manager_view(rig->managers[master]);
	struct tables *held = lab_installed_tables(rig->lab, PORT_ACTIVE);
	struct topology *topology = with_real_rates(view->topology, held->topology);
	struct tables *installed = tables_carry_over(held, topology);
	struct routing_options options = routing_options_from(view->config);
	struct routing_request request = { { topology, &options, view->tables, NULL },
					   ROUTING_FRESH,
					   NULL };
	struct routing_result fresh;
	uint32_t count, *order = host_order(&request.input, &count);

	assert_int_equal(routing_run(&request, &fresh, NULL), 0);

	struct balance_verdict verdict = {
		.installed = measure(installed, order),
		.fresh = measure(fresh.tables, order),
		.is_held_by_sls = is_held_by_sls(view->tables, fresh.tables),
	};

	free(order);
	tables_unref(fresh.tables);
	tables_unref(installed);
	tables_unref(held);
	topology_unref(topology);
	return verdict;
}
