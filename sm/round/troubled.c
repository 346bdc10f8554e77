#include "sm/round/troubled.h"

#include "sm/plan/avoid.h"

enum { IDLE_ROUNDS_UNTIL_AVOIDED = 2 };

/*
 * A mute switch goes on forwarding, so it is left alone for as long as its table is right. Leading
 * routes round one that nobody passes through would only move those of its own hosts.
 */
static bool cannot_follow(struct device *device, const struct topology *topology,
			  const struct tables *routes)
{
	device->bypassed =
		device->failing && !device->lft_complete &&
		(device->bypassed || !routes || switch_carries_transit(routes, device->guid));
	return device->bypassed || device->lft_refusals ||
	       device->switch_info.lft_cap <= topology->top_lid;
}

void avoid_troubled(struct topology *topology, struct subnet *subnet, const struct tables *routes)
{
	HASH_FOR_EACH(device, subnet->devices) {
		if (!device_is_switch(device))
			continue;
		if (cannot_follow(device, topology, routes))
			avoid_node(topology, device->node);
		if (!device_is_touched(device))
			continue;
		DEVICE_FOR_EACH_PORT(port, device)
			if (port->info.state != PORT_ACTIVE &&
			    (device->failing || port->idle_rounds >= IDLE_ROUNDS_UNTIL_AVOIDED))
				avoid_cable(topology, topology->nodes[device->node].first_port +
							      port->number);
	}
}
