#include "sm/plan/troubled.h"

#include "fabric/avoid.h"
#include "sm/attributes/lft.h"
#include "sm/plan/capture.h"

/* Whether another switch sends this one packets for hosts that are not its own. */
static bool switch_carries_transit(const struct tables *routes, uint64_t guid)
{
	const struct topology *topology = routes->topology;
	uint32_t node = topology_find_node(topology, guid);

	for (unsigned int number = 1;
	     node != NO_INDEX && number <= topology->nodes[node].port_count; number++) {
		uint32_t port = topology->nodes[node].first_port + number;
		uint32_t sender = topology_peer_switch(topology, port);

		for (unsigned int lid = 1; sender != NO_INDEX && lid <= topology->top_lid; lid++) {
			uint32_t host = topology_find_lid(topology, lid);

			if (tables_port(routes, sender, lid) ==
				    topology->ports[topology->ports[port].peer].number &&
			    host != NO_INDEX && topology_is_host(topology, host) &&
			    topology->ports[topology->ports[host].peer].node != node)
				return true;
		}
	}
	return false;
}

static bool refuses_routes(const struct device *device)
{
	return device->refused_attribute == UMAD_SM_ATTR_LINEAR_FT ||
	       device->refused_attribute == UMAD_SM_ATTR_SWITCH_INFO;
}

static bool is_too_late(const struct device *device, bool is_urgent)
{
	return device_is_failing(device) ||
	       (is_urgent && device->response == RESPONSE_SLOW && device_is_live(device));
}

bool switch_is_frozen(const struct device *device, bool is_urgent)
{
	if (is_too_late(device, is_urgent) || refuses_routes(device))
		return true;
	/* No order of writes is safe for a table that is in use and not wholly known. */
	return device->sw.routes != ROUTES_AT_GOAL && device_is_live(device) &&
	       !blocks_are_known(&device->ports[0], ATTRIBUTE_LFT, lft_blocks_in_use(device));
}

/*
 * A silent switch goes on forwarding, so it stays in use while its table is right. Nor is one
 * bypassed that carries no transit traffic: that would only move the routes of its own hosts.
 */
static bool is_to_be_bypassed(const struct device *device, const struct tables *routes,
			      bool is_urgent)
{
	if (routes && routes->vl_plan && device->refused_attribute == UMAD_SM_ATTR_SLVL_TABLE)
		return true;
	if (device->sw.routes == ROUTES_AT_GOAL)
		return false;
	return device->sw.bypassed || refuses_routes(device) ||
	       (is_too_late(device, is_urgent) &&
		(!routes || switch_carries_transit(routes, device->guid)));
}

void avoid_troubled(struct topology *topology, struct subnet *subnet, const struct tables *routes,
		    bool is_urgent)
{
	for (uint32_t at = 0; at < topology->switch_count; at++)
		if (subnet_switch_at(subnet, topology, at)->sw.info.lft_cap <= topology->top_lid)
			avoid_node(topology, topology->switches[at]);
	SUBNET_FOR_EACH_LISTED(device, subnet) {
		if (!device_is_switch(device) || device->captured_node == NO_INDEX)
			continue;
		device->sw.bypassed = is_to_be_bypassed(device, routes, is_urgent);
		if (device->sw.bypassed)
			avoid_node(topology, device->captured_node);
		DEVICE_FOR_EACH_PORT(port, device)
			if (port->info.state != PORT_ACTIVE &&
			    (device_is_failing(device) ||
			     port->idle_rounds >= IDLE_ROUNDS_UNTIL_AVOIDED))
				avoid_cable(topology, captured_index(topology, port));
	}
}
