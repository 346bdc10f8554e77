#include "sm/plan/drained_traffic.h"

#include "base/alloc.h"
#include "sm/attributes/lft.h"

struct search {
	const struct subnet *subnet;
	const struct topology *topology;
	bool *has_hosts; /* by switch */
};

static uint8_t held_port(const struct search *search, uint32_t at, unsigned int lid)
{
	return lft_cached_port(subnet_switch_at(search->subnet, search->topology, at), lid);
}

/* Walks back along the routes to a LID. The limit of hops ends a forwarding loop. */
static bool is_fed_by_host(const struct search *search, uint32_t at, unsigned int lid,
			   unsigned int hops_left)
{
	const struct topology *topology = search->topology;
	const struct node *node = topology_switch(topology, at);

	if (search->has_hosts[at] || !hops_left)
		return true;
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		uint32_t sender = topology_peer_switch(topology, port);

		if (sender != NO_INDEX &&
		    held_port(search, sender, lid) ==
			    topology->ports[topology->ports[port].peer].number &&
		    is_fed_by_host(search, sender, lid, hops_left - 1))
			return true;
	}
	return false;
}

static uint64_t count_at(const struct search *search, uint32_t at)
{
	const struct topology *topology = search->topology;
	const struct node *node = topology_switch(topology, at);
	const struct port *ports = &topology->ports[node->first_port];
	bool avoids_any = false;
	uint64_t count = 0;

	for (unsigned int number = 1; number <= node->port_count; number++)
		avoids_any |= ports[number].avoid;
	for (unsigned int lid = 1; avoids_any && lid <= topology->top_lid; lid++) {
		uint8_t number = held_port(search, at, lid);
		uint32_t target = topology_find_lid(topology, lid);

		count += number && number <= node->port_count && ports[number].avoid &&
			 target != NO_INDEX && topology_is_host(topology, target) &&
			 is_fed_by_host(search, at, lid, ROUTE_MAX_HOPS);
	}
	return count;
}

uint64_t drained_traffic_count(const struct subnet *subnet, const struct topology *topology)
{
	struct search search = { subnet, topology, xcalloc(topology->switch_count, sizeof(bool)) };
	uint64_t count = 0;

	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t port = topology->end_ports[i], at = topology_peer_switch(topology, port);

		if (at != NO_INDEX && topology_is_host(topology, port))
			search.has_hosts[at] = true;
	}
	for (uint32_t at = 0; at < topology->switch_count; at++)
		count += count_at(&search, at);
	free(search.has_hosts);
	return count;
}
