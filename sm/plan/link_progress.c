#include "sm/plan/link_progress.h"

#include "base/alloc.h"
#include "sm/access/sessions.h"
#include "sm/plan/capture.h"

void link_progress_capture(struct subnet *subnet, const struct topology *topology,
			   bool restarts_all)
{
	SUBNET_FOR_EACH_LISTED(device, subnet) {
		device->is_in_round = device->captured_node != NO_INDEX;
		/* One that is still being read has its round to come. */
		device->wants_round &= !device->is_in_round && session_owes_work(device);
		DEVICE_FOR_EACH_PORT(port, device) {
			port->cables_found = 0;
			if (!device->is_in_round ||
			    (port->number &&
			     topology->ports[captured_index(topology, port)].peer == NO_INDEX))
				port->progress = LINK_NEW;
			else if (port->progress == LINK_NEW || restarts_all)
				port->progress = LINK_CAPTURED;
		}
	}
}

void link_progress_readdress(struct subnet *subnet, const struct topology *topology)
{
	for (uint32_t i = 0; i < topology->end_port_count; i++) {
		uint32_t index = topology->end_ports[i];

		if (!subnet->captured[topology->ports[index].node].is_readdressed)
			continue;

		struct device_port *port = subnet_port_at(subnet, topology, index);

		if (port->info.lid == topology->ports[index].lid)
			continue;
		port->progress = LINK_NEW;
		device_list(port->device);
		if (port->peer)
			device_list(port->peer->device);
	}
}

static bool is_host(const struct device *device)
{
	return !device_is_switch(device) && device != device->subnet->local->device;
}

void link_progress_raise(struct subnet *subnet, enum link_progress progress)
{
	SUBNET_FOR_EACH_LISTED(device, subnet) {
		if (!device->is_in_round)
			continue;
		DEVICE_FOR_EACH_PORT(port, device)
			if (port->progress + 1U == progress)
				port->progress = (uint8_t)progress;
	}
}

void link_progress_plan_switch_links(struct subnet *subnet)
{
	SUBNET_FOR_EACH_LISTED(device, subnet)
		DEVICE_FOR_EACH_PORT(port, device)
			if (device->is_in_round && port->progress == LINK_CAPTURED &&
			    port_joins_switches(port))
				port->progress = LINK_PLANNED;
}

void link_progress_wake(struct subnet *subnet, enum link_progress progress)
{
	SUBNET_FOR_EACH_LISTED(device, subnet) {
		if (!device->is_in_round)
			continue;
		if (progress == LINK_PLANNED)
			device_schedule(device, STAGE_SETTINGS, ALL_ATTRIBUTES);
		if (progress == LINK_ROUTED)
			device_schedule(device, STAGE_ARMING, ALL_ATTRIBUTES);
		if (progress == (is_host(device) ? LINK_RELEASED : LINK_ROUTED))
			device_schedule(device, STAGE_ACTIVATION, ALL_ATTRIBUTES);
	}
}

bool link_progress_awaits_switch_link(const struct subnet *subnet)
{
	SUBNET_FOR_EACH_LISTED(device, subnet)
		DEVICE_FOR_EACH_PORT(port, device)
			if (port->info.state == PORT_ARMED && port_joins_switches(port) &&
			    port->progress >= LINK_ROUTED && device->response == RESPONSE_PROMPT &&
			    port->peer->device->response == RESPONSE_PROMPT)
				return true;
	return false;
}
