#include "analysis/checks/all.h"

#include "analysis/checks/checks.h"
#include "base/alloc.h"

void findings_check(struct findings *findings, const struct findings_input *input)
{
	/* check_missing() leaves out what check_uplinks() has found. */
	static void (*const checks[])(const struct checkup *checkup) = {
		check_link_rates, check_uplinks, check_single_points, check_self_loops,
		check_names,	  check_rails,	 check_missing,
	};
	const struct topology *topology = input->topology;
	struct graph *graph = graph_create(topology);
	uint32_t *hosts = xcalloc(topology->switch_count, sizeof(*hosts));
	struct checkup checkup = { topology,	 input->known ? input->known : topology,
				   input->ports, graph,
				   hosts,	 findings };

	for (uint32_t port = 0; port < topology->port_count; port++)
		if (topology_is_host(topology, port) &&
		    topology_peer_switch(topology, port) != NO_INDEX)
			hosts[topology_peer_switch(topology, port)]++;
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		checks[i](&checkup);
	free(hosts);
	graph_destroy(graph);
}
