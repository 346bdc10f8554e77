#include "analysis/subnets.h"

#include <inttypes.h>

#include "analysis/checks/checks.h"

/* An adapter with a port in each subnet becomes one node with both cables. */
static void add_subnet(struct topology_builder *builder, const struct topology *topology)
{
	for (uint32_t i = 0; i < topology->node_count; i++)
		topology_builder_add(builder, &topology->nodes[i]);
	for (const struct port *port = topology->ports;
	     port < topology->ports + topology->port_count; port++) {
		if (port->peer == NO_INDEX)
			continue;

		int near = topology_builder_find(builder, topology->nodes[port->node].guid);
		int far = topology_builder_find(builder,
						topology_node_of(topology, port->peer)->guid);

		if (near >= 0 && far >= 0)
			topology_builder_link(builder, near, port->number, far,
					      topology->ports[port->peer].number);
	}
}

static void check_pair(const struct managed_subnet *a, const struct managed_subnet *b,
		       struct findings *findings)
{
	if (!a->master_guid || !b->master_guid)
		return;
	if (a->master_guid == b->master_guid)
		findings_add(
			findings, &(struct finding_facts){ .kind = "rails_joined" },
			"the daemons at %s and %s are in the same subnet, and would fail together",
			a->name, b->name);
	else if (a->prefix == b->prefix)
		findings_add(findings, &(struct finding_facts){ .kind = "shared_subnet_prefix" },
			     "the subnets of %s and %s both have the prefix 0x%016" PRIx64, a->name,
			     b->name, a->prefix);
}

void subnets_check(const struct managed_subnet *subnets, size_t count, struct findings *findings)
{
	struct topology_builder *builder = topology_builder_create();

	for (size_t i = 0; i < count; i++) {
		add_subnet(builder, subnets[i].topology);
		for (size_t j = 0; j < i; j++)
			check_pair(&subnets[j], &subnets[i], findings);
	}

	struct topology *all = topology_builder_finish(builder);

	check_rails(&(struct checkup){ .topology = all, .known = all, .findings = findings });
	topology_unref(all);
}
