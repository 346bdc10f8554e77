#include "sm/phases/neighbours.h"

#include "sm/phases/discover.h"

enum { DISPUTES_UNTIL_QUARANTINE = 3, EVICTIONS_PER_PASS = 2 };

bool neighbours_is_plausible(const struct node_info *info, bool is_local)
{
	bool may_be_port0 = is_local && info->type == NODE_SWITCH;

	return info->node_guid && info->type >= NODE_CA && info->type <= NODE_ROUTER &&
	       info->port_count <= NODE_MAX_PORTS && info->local_port <= info->port_count &&
	       (info->local_port || may_be_port0);
}

static bool is_same_model(const struct device *device, const struct node_info *info)
{
	return device->info.type == info->type && device->info.port_count == info->port_count;
}

/* Whether what is known of far rules a cable from near out. */
static bool contradicts(const struct device_port *near, const struct device_port *far)
{
	if (far->peer)
		return far->peer != near;
	return port_is_external(far) && far->info.state == PORT_DOWN;
}

/* Of two nodes with one GUID, the one that carries traffic stays. */
static bool deserves_place_of(struct subnet *subnet, const struct device_port *near,
			      const struct device_port *far)
{
	const struct device_port *via = paths_reach(subnet, far) ? paths_via(subnet, far) : NULL;

	return near->info.state == PORT_ACTIVE && via && via->info.state != PORT_ACTIVE;
}

/* The node that has this GUID now may refuse to be asked as the last one was. */
static void forget_model(struct device_port *end)
{
	end->info.capabilities &= ~(uint32_t)PORT_CAP_EXTENDED_SPEEDS;
}

static void evict(struct subnet *subnet, struct device_port *far)
{
	far->device->progress.outdated = true;
	if (!device_is_switch(far->device)) {
		subnet_unlink(subnet, far);
		return;
	}
	DEVICE_FOR_EACH_PORT(port, far->device) {
		subnet_unlink(subnet, port);
		port->info.state = 0;
	}
	if (far->device->evicted_in_pass != subnet->pass)
		far->device->evictions = 0;
	far->device->evicted_in_pass = subnet->pass;
	far->device->evictions++;

	forget_model(port_end(far));
	device_forget(subnet, far->device);
	device_note_change(far->device);
}

/* Has both claims checked in the next pass. */
static void dispute(struct subnet *subnet, struct device_port *near, struct device_port *far)
{
	if (near->disputes == DISPUTES_UNTIL_QUARANTINE - 1) {
		discover_quarantine(subnet, near, port_place(far));
		return;
	}
	near->disputes++;
	near->needs_probe = true;
	device_look_again(near->device);
	phase_next_item(near->device);
	struct device_port *witness = port_is_external(far) || !far->peer ? far : far->peer;

	witness->needs_probe = true;
	witness->is_witness = true;
	port_read_again(witness);
	/* The node that goes by this GUID here may have been given another since. */
	if (device_is_switch(far->device) && paths_reach(subnet, far) && far->device->via) {
		far->device->via->needs_probe = true;
		device_look_again(far->device->via->device);
	}
}

static void join(const struct phase_run *run, struct device_port *near, struct device_port *far,
		 const struct node_info *info, uint64_t m_key)
{
	paths_refresh(run->subnet);

	bool first_contact = !far->device->reachable;

	/* The way to it was lost, so what is known under its GUID may be about a twin. */
	if (first_contact && port_is_external(far) && far->device->ports[0].guid)
		evict(run->subnet, far);

	subnet_link(run->subnet, near, far);
	/* Probing back from where we came can only lead here, and adapters do not forward. */
	far->confirmed = first_contact || !port_is_external(far);
	far->needs_probe = !far->confirmed;
	if (!port_end(far)->guid)
		port_end(far)->m_key = m_key;
	run->subnet->nodes_changed |= port_end(far)->guid != info->port_guid;
	port_end(far)->guid = info->port_guid;
	if (!port_is_external(far)) {
		forget_model(far);
		far->info.state = 0;
		port_forget(far);
	}
	device_look_again(far->device);
}

void neighbours_meet(const struct phase_run *run, struct device_port *near, const uint8_t *data,
		     uint64_t m_key)
{
	struct subnet *subnet = run->subnet;
	struct node_info info;

	node_info_decode(&info, data);
	near->needs_probe = near->is_witness = false;
	struct device *device = subnet_find(subnet, info.node_guid);

	if (neighbours_is_plausible(&info, false) && !device)
		device = subnet_add(subnet, &info);
	if (!neighbours_is_plausible(&info, false) || !device) {
		subnet_unlink(subnet, near);
		near->quarantine = QUARANTINE_INVALID;
		return;
	}
	bool fits = is_same_model(device, &info);
	struct device_port *far =
		&device->ports[fits ? info.local_port : !device_is_switch(device)];

	if (!fits || near->peer != far)
		subnet_unlink(subnet, near);
	if (fits && contradicts(near, far) && deserves_place_of(subnet, near, far))
		evict(subnet, far);
	if (!fits || contradicts(near, far)) {
		dispute(subnet, near, far);
		return;
	}
	if (!near->peer)
		join(run, near, far, &info, m_key);
	else if (!port_is_external(far) && near->info.state != PORT_ACTIVE &&
		 !near->device->just_claimed)
		port_forget(far);
	/* Only a cable that both ends vouch for ends a dispute. */
	if (far->confirmed)
		near->disputes = far->disputes = 0;
	near->confirmed = true;
	/* New firmware, or another node with this GUID. */
	if (device->info.partition_cap != info.partition_cap)
		device_forget(subnet, device);
	device->info.partition_cap = info.partition_cap;
	subnet->nodes_changed |= device->info.system_guid != info.system_guid;
	device->info.system_guid = info.system_guid;
	near->quarantine = QUARANTINE_NONE;
	/* A switch that has had its turn waits for the next pass. */
	if (!device->needs_look || (device_is_switch(device) && !device->switch_info_stale))
		return;
	/* So does one that twins keep taking from each other. */
	if (device->evicted_in_pass != subnet->pass || device->evictions <= EVICTIONS_PER_PASS)
		phase_visit(run, device);
}
