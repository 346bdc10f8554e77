#include "analysis/checks/all.h"

#include "analysis/checks/checks.h"
#include "base/alloc.h"

void findings_cache_clear(struct findings_cache *cache)
{
	topology_unref(cache->known);
	findings_clear(&cache->rails);
	*cache = (struct findings_cache){ 0 };
}

static void check_rails_or_recall(struct checkup checkup, struct findings_cache *cache)
{
	struct findings *findings = checkup.findings;

	if (!cache) {
		check_rails(&checkup);
		return;
	}
	if (cache->known != checkup.known) {
		findings_cache_clear(cache);
		cache->known = topology_ref(checkup.known);
		checkup.findings = &cache->rails;
		check_rails(&checkup);
	}
	for (size_t i = 0; i < cache->rails.count; i++)
		findings_add_copy(findings, &cache->rails.list[i]);
}

void findings_check(struct findings *findings, const struct findings_input *input)
{
	/* check_missing() leaves out what check_uplinks() has found. */
	static void (*const checks[])(const struct checkup *checkup) = {
		check_link_rates, check_uplinks, check_single_points,
		check_self_loops, check_names,	 check_missing,
	};
	const struct topology *topology = input->topology;
	struct graph *graph = graph_create(topology);
	uint32_t *hosts = xcalloc(topology->switch_count, sizeof(*hosts));
	struct checkup checkup = { topology,	 input->known ? input->known : topology,
				   input->ports, graph,
				   hosts,	 findings };

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t port = topology->end_ports[i], leaf = topology_peer_switch(topology, port);

		if (leaf != NO_INDEX && topology_is_host(topology, port))
			hosts[leaf]++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		checks[i](&checkup);
	check_rails_or_recall(checkup, input->cache);
	free(hosts);
	graph_destroy(graph);
}
