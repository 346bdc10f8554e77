/*
 * Hardware that was in the fabric and is gone. A node that was replaced or moved has lost its old
 * cable in the known topology, and so is not reported.
 */
#include <string.h>

#include "analysis/checks/checks.h"
#include "analysis/components.h"
#include "base/alloc.h"

static bool is_present(const struct checkup *checkup, uint32_t known_port)
{
	return topology_find_node(checkup->topology,
				  topology_node_of(checkup->known, known_port)->guid) != NO_INDEX;
}

static void report_switch(const struct checkup *checkup, const struct node *node)
{
	const struct topology *known = checkup->known;
	unsigned int hosts = 0;

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++)
		hosts += known->ports[port].peer != NO_INDEX &&
			 topology_is_host(known, known->ports[port].peer);
	findings_add(checkup->findings,
		     &(struct finding_facts){ "switch_missing", known, node->first_port,
					      .weight = hosts },
		     "the switch %s is gone, with %u host%s",
		     topology_label(known, node->first_port).text, hosts, hosts == 1 ? "" : "s");
}

static void check_switches(const struct checkup *checkup)
{
	const struct topology *known = checkup->known;

	if (known->switch_count == checkup->topology->switch_count)
		return;

	uint32_t *components = components_find(known, NULL);
	bool *is_attached = xcalloc(known->switch_count, sizeof(bool));

	for (uint32_t i = 0; i < known->switch_count; i++)
		is_attached[components[i]] |=
			is_present(checkup, topology_switch(known, i)->first_port);
	for (uint32_t i = 0; i < known->switch_count; i++)
		if (is_attached[components[i]] &&
		    !is_present(checkup, topology_switch(known, i)->first_port))
			report_switch(checkup, topology_switch(known, i));
	free(is_attached);
	free(components);
}

/* For each node of the known topology, whether it has a missing_uplinks finding. Allocated. */
static bool *find_lacking_uplinks(const struct checkup *checkup)
{
	bool *lacks = xcalloc(checkup->known->node_count, sizeof(bool));

	for (size_t i = 0; i < checkup->findings->count; i++) {
		const struct finding *finding = &checkup->findings->list[i];
		uint32_t node = topology_find_node(checkup->known, finding->at.place.node_guid);

		if (node != NO_INDEX && !strcmp(finding->kind, "missing_uplinks"))
			lacks[node] = true;
	}
	return lacks;
}

void check_missing(const struct checkup *checkup)
{
	const struct topology *known = checkup->known, *topology = checkup->topology;

	if (known == topology)
		return;

	bool *is_reported = find_lacking_uplinks(checkup);
	uint32_t hint = 0;

	check_switches(checkup);
	for (uint32_t port = 0; port < known->port_count; port++) {
		const struct node *node = topology_node_of(known, port);
		uint32_t peer = known->ports[port].peer;

		if (peer == NO_INDEX || node->type != NODE_SWITCH)
			continue;

		uint32_t today = topology_find_next_node(topology, node->guid, &hint);
		uint8_t number = known->ports[port].number;

		if (today == NO_INDEX || number > topology->nodes[today].port_count ||
		    topology->ports[topology->nodes[today].first_port + number].peer != NO_INDEX)
			continue;
		if (topology_is_host(known, peer))
			findings_add(checkup->findings,
				     &(struct finding_facts){ "host_missing", known, .port = peer },
				     "%s is gone from %s", topology_label(known, peer).text,
				     topology_label(known, port).text);
		else if (port < peer && topology_peer_switch(known, port) != NO_INDEX &&
			 is_present(checkup, peer) && !is_reported[known->ports[port].node] &&
			 !is_reported[known->ports[peer].node])
			findings_add(checkup->findings,
				     &(struct finding_facts){ "link_missing", known, .port = port },
				     "the link between %s and %s is gone",
				     topology_label(known, port).text,
				     topology_label(known, peer).text);
	}
	free(is_reported);
}
