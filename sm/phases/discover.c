/*
 * Discovery reads only what is flagged. A new device has everything flagged, a trap flags one
 * switch, and each reply flags what lies newly behind it.
 */
#include "sm/phases/discover.h"

#include <errno.h>

#include "base/alloc.h"
#include "sm/phases/fdr10.h"
#include "sm/phases/neighbours.h"
#include "sm/phases/settings.h"

/* Then one step to read each port, and one to probe each. */
enum {
	STEP_APPROACH,
	STEP_ADDRESS,
	STEP_DESCRIPTION,
	STEP_SWITCH_INFO,
	STEP_CLEAR,
	FIRST_PORT_STEP
};

enum { PROBE_ATTEMPTS = 2 };

static uint32_t steps(const struct phase_run *run, struct device *device)
{
	bool looking = device->needs_look || device->progress.queued;

	return looking ? FIRST_PORT_STEP + 2U * device->info.port_count : 0;
}

/* Reads the ports along the route from the near end on, so as never to wait on a dead cable. */
static bool check_approach(struct subnet *subnet, struct device *device,
			   struct mad_request *request)
{
	struct device_port *nearest = NULL;

	for (struct device_port *via = device->checks_approach ? device->via : NULL; via;
	     via = paths_via(subnet, via))
		if (via->read_in_pass != subnet->pass && !via->device->failing)
			nearest = via;
	if (nearest)
		paths_address_port_info(subnet, nearest, UMAD_METHOD_GET, request);
	else
		device->checks_approach = false;
	return nearest;
}

static bool read_port(struct subnet *subnet, struct device_port *port, struct mad_request *request)
{
	bool lacks_speeds = port->number && !port_is_external(port) && !port->read_extended &&
			    port_can(port, PORT_CAP_EXTENDED_SPEEDS);

	if (!(port->stale || port->key_unsure || lacks_speeds) || !paths_reach(subnet, port))
		return false;
	paths_address_port_info(subnet, port, UMAD_METHOD_GET, request);
	return true;
}

static bool read_description(struct subnet *subnet, struct device *device,
			     struct mad_request *request)
{
	DEVICE_FOR_EACH_PORT(port, device)
		if (device->needs_description && paths_reach(subnet, port)) {
			paths_address(subnet, port, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_DESC, 0,
				      request);
			return true;
		}
	return false;
}

static void give_up_neighbour(struct subnet *subnet, struct device_port *port)
{
	subnet_unlink(subnet, port);
	/* Another adapter's port cannot be probed through, so nothing would end its muteness. */
	port->mute = port_is_external(port) || port == subnet->local;
	port->backoff.due_us = 0;
}

static bool probe(const struct phase_run *run, struct device_port *port,
		  struct mad_request *request)
{
	struct device_port *peer = port->peer;

	if (read_port(run->subnet, port, request))
		return true;
	/* Whatever answers here later need not be the node that is failing. */
	if (peer && peer->device->failing && port->needs_probe && port->info.state == PORT_INIT)
		give_up_neighbour(run->subnet, port);
	if (port->info.state <= PORT_DOWN || port->mute || (peer && peer->device->failing) ||
	    !paths_can_probe(run->subnet, port))
		port->needs_probe = false;
	/* Whoever is only looking for a master has no need to see each cable from both ends. */
	if (peer && peer->confirmed && !port->confirmed && !port->is_witness &&
	    !port->device->claimed)
		port->needs_probe = false;
	/* After a dispute, asking again in the same pass would learn nothing. */
	if (!port->needs_probe || port->device->progress.item)
		return false;
	unsigned int attempt = port->device->progress.stage;

	paths_address_probe(run->subnet, port,
			    peer && !attempt ? port_end(peer)->m_key :
					       keyring_guess(run->intent->keyring, 0,
							     attempt + port->backoff.attempts),
			    request);
	return true;
}

static bool next(const struct phase_run *run, struct device *device, uint32_t step,
		 struct mad_request *request)
{
	struct subnet *subnet = run->subnet;
	unsigned int ports = device->info.port_count;

	switch (step) {
	case STEP_APPROACH:
		device->needs_look = device->changed;
		return check_approach(subnet, device, request);
	case STEP_ADDRESS:
		return device_is_switch(device) && read_port(subnet, &device->ports[0], request);
	case STEP_DESCRIPTION:
		return read_description(subnet, device, request);
	case STEP_SWITCH_INFO:
		return switch_info_read(subnet, device, request);
	case STEP_CLEAR:
		/* Before the ports are read, never after: that could erase a change. */
		if (!device->switch_info.port_state_change || !device->claimed)
			return false;
		switch_info_write(subnet, device, device->switch_info, true, request);
		return true;
	default:
		step -= FIRST_PORT_STEP;
		if (step < ports)
			return read_port(subnet, &device->ports[1 + step], request);
		return probe(run, &device->ports[1 + step - ports], request) ||
		       fdr10_next(run, &device->ports[1 + step - ports], request);
	}
}

/* A link that stayed Active has not moved. One that is not may have, without a sign. */
static void expect_changes(struct device *device, bool just_read)
{
	DEVICE_FOR_EACH_PORT(port, device) {
		struct device_port *peer = port->peer;
		bool idle = port->info.state == PORT_INIT || port->info.state == PORT_ARMED;
		bool peer_will_probe = peer && port_is_external(peer) && !peer->confirmed;

		port->stale = port->stale || !just_read || !port->number || !idle;
		port->needs_probe = port->needs_probe || (idle && !peer_will_probe) ||
				    (port->number && port->info.state == PORT_ACTIVE && !peer);
		if (peer && !port_is_external(peer) && peer->vl_tables_unchecked) {
			peer->vl_tables = 0;
			peer->device->settled = false;
		}
	}
}

static void on_probe_silence(const struct phase_run *run, struct device_port *port)
{
	struct device *device = port->device;

	/* The link may have gone down meanwhile, or the route here. */
	port->stale = true;
	if (++device->progress.stage < PROBE_ATTEMPTS + keyring_guess_count(run->intent->keyring))
		return;
	port->needs_probe = false;
	/* While the link stays Active, silence does not prove that the neighbour is gone. */
	if (port_is_vouched_for(port) && port->info.state == PORT_ACTIVE) {
		port_read_again(port_end(port->peer));
		return;
	}

	struct device_port *claimant = port->confirmed ? NULL : port->peer;

	give_up_neighbour(run->subnet, port);
	/* It would only make the same claim again. */
	if (claimant)
		claimant->needs_probe = false;
}

static void reply(const struct phase_run *run, const struct mad_request *request, int result,
		  const uint8_t *data)
{
	struct mad_header header = mad_header_decode(request->mad);
	struct device_port *port = request->subject;

	fdr10_note_reply(run, request, result, data);
	if (header.attribute == UMAD_SM_ATTR_NODE_INFO) {
		if (data)
			neighbours_meet(run, port, data, wire_get64(request->mad + SMP_M_KEY_AT));
		else if (result == -ETIMEDOUT)
			on_probe_silence(run, port);
	} else if (header.method == UMAD_METHOD_SET) {
		/* If it is set again already, the next sweep sees that. */
		port->device->switch_info.port_state_change &= !data;
		expect_changes(port->device, port->device->just_claimed);
	}
}

const struct phase discover_phase = { steps, next, reply };

bool discover_local_node(struct subnet *subnet, const struct intent *intent, const uint8_t *data,
			 uint64_t m_key)
{
	struct node_info info;

	node_info_decode(&info, data);
	if (info.type != NODE_SWITCH)
		info.local_port = intent->local_port_number;
	if (!neighbours_is_plausible(&info, true))
		return false;
	struct device *device = subnet_add(subnet, &info);

	subnet->local = port_end(&device->ports[info.local_port]);
	subnet->local->guid = info.port_guid;
	subnet->local->m_key = m_key;
	subnet->paths_stale = true;
	return true;
}

bool discover_claim(struct subnet *subnet)
{
	bool any = false;

	HASH_FOR_EACH(device, subnet->devices) {
		device->just_claimed = !device->claimed;
		if (device->claimed)
			continue;
		device->claimed = true;
		if (!device_is_switch(device))
			continue;
		any = true;
		port_read_again(&device->ports[0]);
		DEVICE_FOR_EACH_PORT(port, device)
			port->needs_probe = port->needs_probe || (port->peer && !port->confirmed);
	}
	return any;
}

void discover_begin_pass(struct subnet *subnet)
{
	subnet->pass++;
	HASH_FOR_EACH(device, subnet->devices) {
		if (!device->changed || device->failing)
			continue;
		device->changed = device->just_claimed = false;
		device->switch_info_stale = device_is_switch(device);
		expect_changes(device, false);
	}
}

static bool has_unread(struct subnet *subnet, const struct device *device)
{
	if (device->changed || device->needs_description || device->switch_info_stale)
		return true;
	DEVICE_FOR_EACH_PORT(port, device)
		if ((port->stale && paths_reach(subnet, port)) ||
		    (port->needs_probe && paths_can_probe(subnet, port)))
			return true;
	return false;
}

bool discover_has_more(struct subnet *subnet)
{
	bool more = false;

	paths_refresh(subnet);
	HASH_FOR_EACH(device, subnet->devices) {
		if (!device->needs_look || device->failing || !device->reachable)
			continue;
		/* One that refuses to be read waits for the next round. */
		device->needs_look = has_unread(subnet, device);
		more = more || (device->needs_look && !device->refused_attribute);
	}
	return more;
}

void discover_quarantine(struct subnet *subnet, struct device_port *exit, struct event_place rival)
{
	subnet_unlink(subnet, exit);
	exit->quarantine = QUARANTINE_DUPLICATE;
	exit->rival = rival;
	exit->needs_probe = exit->device->settled = false;
}

/* Whether the rival still answers to the disputed GUID. */
static bool rival_remains(struct subnet *subnet, const struct device_port *port)
{
	const struct device_port *rival = subnet_find_port(subnet, port->rival);

	return rival && paths_reach(subnet, rival);
}

/*
 * What it forwards is unknown, so to everyone else it is like one that never answered. Returns
 * whether some cable to it is still to be tried: the fault may be on the route that was taken.
 */
static bool give_up_unread(struct subnet *subnet, struct device *device)
{
	bool has_other_way = false;

	DEVICE_FOR_EACH_PORT(port, device) {
		bool is_read = device_is_switch(device) ? device->surveyed : port->info.state != 0;

		if (!port->peer || is_read)
			continue;
		if (port_is_external(port) && port_is_external(port->peer) && !port->suspect) {
			subnet_unlink(subnet, port);
			has_other_way = true;
		} else {
			give_up_neighbour(subnet, port->peer);
		}
	}
	return has_other_way;
}

/* With every link retrained, it probably has. A Set may have hidden that it lost its LID. */
static bool may_have_restarted(const struct device *device)
{
	if (device->settled || device_is_live(device))
		return false;
	DEVICE_FOR_EACH_PORT(port, device)
		if (port->bounced && device->lft_blocks)
			return true;
	return device->lft_complete && !device->programmed_cold;
}

void discover_drop_unvouched(struct subnet *subnet)
{
	HASH_FOR_EACH(device, subnet->devices)
		if (!device->settled)
			DEVICE_FOR_EACH_PORT(port, device)
				if (port->peer && !port->peer->confirmed)
					subnet_unlink(subnet, port);
	/* Whatever left a link that is up without a neighbour, it must not be forgotten. */
	HASH_FOR_EACH(device, subnet->devices)
		DEVICE_FOR_EACH_PORT(port, device)
			if (port->number && port->info.state > PORT_DOWN && !port->peer &&
			    !port->quarantine && !port->needs_probe &&
			    paths_can_probe(subnet, port))
				port->mute = true;
}

bool discover_conclude(struct subnet *subnet)
{
	bool lifted = false;

	HASH_FOR_EACH(device, subnet->devices)
		if (device->failing && device != subnet->local->device)
			lifted |= give_up_unread(subnet, device);
	lifted |= subnet_drop_unreachable(subnet);
	HASH_FOR_EACH(device, subnet->devices) {
		if (!device_is_switch(device) && device != subnet->local->device)
			continue;
		if (device != subnet->local->device && may_have_restarted(device)) {
			device_forget(subnet, device);
			lifted = true;
		}
		DEVICE_FOR_EACH_PORT(port, device) {
			port->suspect = false;
			if (port->quarantine != QUARANTINE_DUPLICATE || rival_remains(subnet, port))
				continue;
			port->quarantine = QUARANTINE_NONE;
			port->disputes = 0;
			port->needs_probe = lifted = true;
			device_look_again(device);
		}
	}
	return lifted;
}
