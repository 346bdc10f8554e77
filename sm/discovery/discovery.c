#include "sm/discovery/discovery.h"

#include "sm/access/paths.h"
#include "sm/access/sessions.h"
#include "sm/discovery/neighbours.h"

static bool is_being_read(const struct device *device)
{
	return session_has_work(device, STAGE_BIT(STAGE_OBSERVE));
}

static bool awaits_probe(const struct device_port *port)
{
	return port_is_exit(port) && port->info.state > PORT_DOWN &&
	       port->neighbour < NEIGHBOUR_MUTE && !block_is_known(port, ATTRIBUTE_NEIGHBOUR, 0) &&
	       !device_is_failing(port->device) && paths_can_probe(port);
}

bool device_awaits_probes(const struct device *device)
{
	DEVICE_FOR_EACH_PORT(port, device)
		if (awaits_probe(port))
			return true;
	return false;
}

void discovery_drop_unreachable(struct subnet *subnet)
{
	struct device *device, *following;

	paths_refresh(subnet);
	/* A switch can be cut off by a loss that is far from it. */
	if (subnet->paths_version != subnet->paths_version_when_pruned)
		HASH_FOR_EACH(cut_off, subnet->devices)
			if (device_is_switch(cut_off) && !cut_off->sw.reachable)
				DEVICE_FOR_EACH_PORT(port, cut_off)
					port_unlink(port);
	subnet->paths_version_when_pruned = subnet->paths_version;
	for (device = TAILQ_FIRST(&subnet->listed); device; device = following) {
		bool stays = paths_reachable_port(device);

		DEVICE_FOR_EACH_PORT(port, device)
			if (!stays)
				port_unlink(port);
		following = TAILQ_NEXT(device, listing);
		if (!stays)
			subnet_remove(device);
	}
}

/*
 * Treats a device that failed before it was read like one that never answered. Cables that no
 * request has used yet are probed again, since the fault may lie on the route that was taken.
 */
static void give_up_unread(struct device *device)
{
	uint64_t now_us = loop_now_us(device->subnet->loop);

	DEVICE_FOR_EACH_PORT(port, device) {
		bool is_read = device->admission == DEVICE_ADMITTED && port->info.state;

		if (!port->peer || is_read)
			continue;
		if (port_joins_switches(port) && !port_is_suspect(port, now_us))
			port_unlink(port);
		else
			neighbour_give_up(port->peer);
	}
}

static bool is_being_checked(struct device_port *disputed)
{
	const struct device_port *port = neighbour_counter_check(disputed);

	return is_being_read(port->device) || awaits_probe(port);
}

/* Returns whether the port is to be probed again. */
static bool reconsider_rival(struct device_port *port)
{
	struct device_port *rival = subnet_find_port(port->device->subnet, port_rival(port));
	bool rival_remains = rival && paths_reach(rival);

	if (port->neighbour == NEIGHBOUR_DUPLICATE && !rival_remains) {
		port_note_neighbour(port, NEIGHBOUR_ON_RIVAL_GONE);
		port->disputes = 0;
		return true;
	}
	return port->neighbour == NEIGHBOUR_DISPUTED &&
	       block_is_known(port, ATTRIBUTE_NEIGHBOUR, 0) &&
	       !(rival_remains && is_being_checked(rival));
}

bool discovery_conclude(struct subnet *subnet)
{
	uint32_t cables_lost = subnet->cables_lost;
	bool has_more = false;

	SUBNET_FOR_EACH_LISTED(device, subnet)
		if (device_is_failing(device) && device != subnet->local->device)
			give_up_unread(device);
	discovery_drop_unreachable(subnet);
	SUBNET_FOR_EACH_LISTED(device, subnet)
		DEVICE_FOR_EACH_PORT(port, device) {
			if ((port->neighbour != NEIGHBOUR_DUPLICATE &&
			     port->neighbour != NEIGHBOUR_DISPUTED) ||
			    !reconsider_rival(port))
				continue;
			port_probe_again(port);
			has_more = true;
		}
	return has_more || subnet->cables_lost != cables_lost;
}

static bool is_read(const struct device *device)
{
	bool has_port = false;

	if (is_being_read(device) || device_is_failing(device) ||
	    (device_is_switch(device) &&
	     !block_is_known(&device->ports[0], ATTRIBUTE_SWITCH_INFO, 0)))
		return false;
	DEVICE_FOR_EACH_PORT(port, device) {
		if (block_is_known(port, ATTRIBUTE_PORT_INFO, 0))
			has_port = true;
		else if (device_is_switch(device))
			return false;
	}
	return has_port;
}

static bool new_live_nodes_are_read(const struct subnet *subnet)
{
	SUBNET_FOR_EACH_LISTED(device, subnet) {
		if (device->admission == DEVICE_ADMITTED)
			continue;
		DEVICE_FOR_EACH_PORT(port, device) {
			bool is_active = port->info.state == PORT_ACTIVE ||
					 (port->peer && port->peer->info.state == PORT_ACTIVE);

			if (port->number && is_active &&
			    (is_being_read(device) || awaits_probe(port)))
				return false;
		}
	}
	return true;
}

static void make_switch_writable(struct device *device)
{
	device->admission = DEVICE_WRITABLE;
	device->sw.is_first_clear = true;
	switch_check_links(device);
	port_read_again(&device->ports[0]);
	device_schedule(device, STAGE_OBSERVE, ALL_ATTRIBUTES);
	DEVICE_FOR_EACH_PORT(port, device)
		if (port->neighbour == NEIGHBOUR_CLAIMED)
			port_probe_again(port);
}

bool discovery_admit(struct subnet *subnet, bool is_impatient)
{
	bool admits_live = is_impatient || new_live_nodes_are_read(subnet), has_more = false;

	SUBNET_FOR_EACH_LISTED(device, subnet) {
		if (device->admission == DEVICE_ADMITTED || !is_read(device) ||
		    forwarding_forbids_writes(&device->sw.forwarding) ||
		    (!admits_live && device_is_switch(device) && device_is_live(device)))
			continue;
		if (device->admission == DEVICE_WRITABLE || !device_is_switch(device)) {
			device->admission = DEVICE_ADMITTED;
			device->admitted_at = ++subnet->clock;
			continue;
		}
		make_switch_writable(device);
		has_more = true;
	}
	return has_more;
}
