#include "sm/discovery/neighbours.h"

#include <errno.h>

#include "sm/access/paths.h"
#include "sm/access/sessions.h"
#include "sm/attributes/intent.h"

enum {
	/* Probes with the full timeout, after a first short one. Each known M_Key adds another. */
	PATIENT_PROBES = 2,
	DISPUTES_UNTIL_QUARANTINE = 3,
	EVICTIONS_PER_ROUND = 2,
	CABLES_FOUND_PER_ROUND = 4,
};

bool node_info_is_plausible(const struct node_info *info, bool is_local)
{
	bool may_be_port0 = is_local && info->type == NODE_SWITCH;

	return info->node_guid && info->type >= NODE_CA && info->type <= NODE_ROUTER &&
	       info->port_count <= NODE_MAX_PORTS && info->local_port <= info->port_count &&
	       (info->local_port || may_be_port0);
}

static void cancel_probe(struct device_port *port)
{
	blocks_reserve(port, ATTRIBUTE_NEIGHBOUR, 1);
	block_status((struct block_ref){ port, 0 }, ATTRIBUTE_NEIGHBOUR)->state = BLOCK_KNOWN;
	port->silent_probes = 0;
}

static void retry(void *context)
{
	struct device_port *exit = context;

	if (exit->neighbour >= NEIGHBOUR_MUTE)
		port_probe_again(exit);
}

void neighbour_retry_later(struct device_port *exit)
{
	backoff_start(&port_note_trouble(exit)->backoff, exit->device->subnet->loop, retry, exit);
}

static void close_exit(struct device_port *exit, enum neighbour_event event)
{
	port_unlink(exit);
	if (!port_is_exit(exit))
		return;
	port_note_neighbour(exit, event);
	cancel_probe(exit);
}

void neighbour_give_up(struct device_port *exit)
{
	close_exit(exit, NEIGHBOUR_ON_SILENCE);
}

void neighbour_quarantine(struct device_port *exit, struct event_place rival)
{
	close_exit(exit, NEIGHBOUR_ON_DUPLICATE);
	port_note_trouble(exit)->rival = rival;
}

/* Whether what is known of far rules a cable from near out. */
static bool contradicts(const struct device_port *near, const struct device_port *far)
{
	if (far->peer)
		return far->peer != near;
	return port_is_external(far) && far->info.state == PORT_DOWN;
}

/* Of two nodes with one GUID, the one that carries traffic stays. */
static bool deserves_place_of(const struct device_port *near, const struct device_port *far)
{
	const struct device_port *via = paths_reach(far) ? paths_via(far) : NULL;

	return near->info.state == PORT_ACTIVE && via && via->info.state != PORT_ACTIVE;
}

/* The way to it was lost, so what is known under its GUID may be about another switch. */
static bool was_cut_off(const struct device_port *far)
{
	return port_is_external(far) && far->device->ports[0].guid && !paths_reach(far);
}

/* The node that has this GUID now may refuse to be asked as the last one was. */
static void forget_port_info(struct device_port *port)
{
	port->info.capabilities &= ~(uint32_t)PORT_CAP_EXTENDED_SPEEDS;
	port->info.state = 0;
}

static void evict(struct device_port *far)
{
	struct device *device = far->device;

	if (!device_is_switch(device)) {
		port_unlink(far);
		return;
	}
	DEVICE_FOR_EACH_PORT(port, device) {
		port_unlink(port);
		port_note_neighbour(port, NEIGHBOUR_ON_LINK_DOWN);
		port_probe_again(port);
		forget_port_info(port);
	}
	device->ports[0].guid = 0;
	device->sw.evictions++;
	device->admission = DEVICE_FOUND;
	device_note_restart(device);
}

struct device_port *neighbour_counter_check(struct device_port *disputed)
{
	return port_is_external(disputed) || !disputed->peer ? disputed : disputed->peer;
}

/* Probes the cable that far is known to have. discovery_conclude() then probes near again. */
static void dispute(struct device_port *near, struct device_port *far)
{
	if (near->disputes < DISPUTES_UNTIL_QUARANTINE - 1) {
		near->disputes++;
		port_note_trouble(near)->rival = port_place(far);
		port_note_neighbour(near, NEIGHBOUR_ON_CONTRADICTION);
		device_note_change(near->device);
	} else if (near->neighbour != NEIGHBOUR_DUPLICATE) {
		neighbour_quarantine(near, port_place(far));
		return;
	}
	port_read_again(neighbour_counter_check(far));
	port_probe_again(neighbour_counter_check(far));
	/* The node that goes by this GUID here may have been given another since. */
	if (device_is_switch(far->device) && paths_reach(far) && paths_via(far))
		port_probe_again(paths_via(far));
}

static void join(struct device_port *near, struct device_port *far, const struct node_info *info,
		 uint64_t m_key)
{
	struct device_port *end = port_end(far);
	/* Probing back from where we came can only lead here, and adapters do not forward. */
	bool is_confirmed = !port_is_external(far) || !paths_reach(far);

	near->cables_found++;
	port_link(near, far);
	port_note_neighbour(far, is_confirmed ? NEIGHBOUR_ON_CONFIRMATION : NEIGHBOUR_ON_CLAIM);
	/* A manager that is not master yet need not confirm each cable from both ends. */
	if (!is_confirmed && far->device->admission >= DEVICE_WRITABLE)
		port_probe_again(far);
	else if (port_is_external(far) && block_state(far, ATTRIBUTE_NEIGHBOUR, 0) != BLOCK_READING)
		cancel_probe(far);
	if (!end->guid)
		end->m_key = m_key;
	far->device->needs_capture |= end->guid != info->port_guid || !port_is_external(far);
	end->guid = info->port_guid;
	if (!port_is_external(far)) {
		forget_port_info(far);
		port_note_training(far);
	}
}

static void confirm(struct device_port *near, const struct node_info *info)
{
	struct device_port *far = near->peer;
	struct device *device = far->device;

	/* Only a cable that is confirmed at both ends settles a dispute. */
	if (far->neighbour == NEIGHBOUR_CONFIRMED)
		near->disputes = far->disputes = 0;
	port_note_neighbour(near, NEIGHBOUR_ON_CONFIRMATION);
	port_stop_probe_retries(near);
	paths_note_cable(near);
	port_read_link_again_if_ends_differ(near);
	/* New firmware, or another node with this GUID. */
	if (device->info.partition_cap != info->partition_cap) {
		device->info.partition_cap = info->partition_cap;
		device_note_restart(device);
	}
	if (device->info.system_guid != info->system_guid) {
		device->info.system_guid = info->system_guid;
		device->needs_capture = true;
		device_note_change(device);
	}
	if (device_is_failing(device))
		session_retry_now(device);
	/* It may only now have come within reach. */
	device_schedule(device, STAGE_OBSERVE, 0);
	port_wake_link(near);
}

static void meet(struct device_port *near, const uint8_t *data, uint64_t m_key)
{
	struct subnet *subnet = near->device->subnet;
	struct device *device = NULL;
	struct node_info info;

	node_info_decode(&info, data);
	if (node_info_is_plausible(&info, false) && !(device = subnet_find(subnet, info.node_guid)))
		device = subnet_add(subnet, &info);
	if (!device) {
		close_exit(near, NEIGHBOUR_ON_NONSENSE);
		return;
	}
	bool fits = device->info.type == info.type && device->info.port_count == info.port_count;
	struct device_port *far =
		&device->ports[fits ? info.local_port : !device_is_switch(device)];

	if (!fits || near->peer != far || port_end(far)->guid != info.port_guid)
		port_unlink(near);

	bool takes_over =
		fits && !near->peer &&
		(was_cut_off(far) || (contradicts(near, far) && deserves_place_of(near, far)));

	/* Switches with one GUID must not take it from each other without end. */
	if (takes_over && device->sw.evictions < EVICTIONS_PER_ROUND) {
		evict(far);
		takes_over = false;
	}
	/* Nor may their probes keep replacing each other's cables. */
	if (!fits || takes_over || contradicts(near, far) ||
	    (!near->peer && near->cables_found >= CABLES_FOUND_PER_ROUND)) {
		dispute(near, far);
		return;
	}
	if (!near->peer)
		join(near, far, &info, m_key);
	confirm(near, &info);
}

/*
 * While a link stays Active, silence does not prove that the neighbour is gone. A silent switch may
 * also be sending into an Armed port, so plans have to know that cable too.
 */
static bool keeps_neighbour_through_silence(const struct device_port *port)
{
	return port_is_confirmed_at_both_ends(port) &&
	       port->info.state >= (port_joins_switches(port) ? PORT_ARMED : PORT_ACTIVE);
}

static void note_silence(const struct intent *intent, struct device_port *port)
{
	if (port->neighbour >= NEIGHBOUR_MUTE) {
		cancel_probe(port);
		return;
	}
	/* The link may have gone down meanwhile, or the route to its switch. */
	port_read_again(port);
	if (++port->silent_probes <= PATIENT_PROBES + keyring_guess_count(intent->keyring)) {
		port_probe_again(port);
		return;
	}
	if (keeps_neighbour_through_silence(port)) {
		cancel_probe(port);
		port_read_again(port_end(port->peer));
		return;
	}

	struct device_port *claimant = port->neighbour == NEIGHBOUR_CLAIMED ? port->peer : NULL;

	neighbour_give_up(port);
	/* Its probe would only make the same claim again. */
	if (claimant)
		neighbour_give_up(claimant);
}

static uint32_t blocks(const struct intent *intent, const struct device_port *port)
{
	return port_is_exit(port);
}

static bool is_observed(const struct intent *intent, struct block_ref block)
{
	return block.port->info.state > PORT_DOWN && paths_can_probe(block.port);
}

static void observe(const struct intent *intent, const struct block_reply *reply)
{
	struct device_port *port = reply->block.port;
	bool was_closed = port->neighbour >= NEIGHBOUR_MUTE;

	if (reply->result == -ECANCELED)
		return;
	/* The link has changed since the probe was sent, and another is due. */
	if (reply->data && !block_is_known(port, ATTRIBUTE_NEIGHBOUR, 0))
		return;
	if (reply->data) {
		port->silent_probes = 0;
		meet(port, reply->data, wire_get64(reply->request->mad + SMP_M_KEY_AT));
	} else {
		note_silence(intent, port);
	}
	if (was_closed && port->neighbour >= NEIGHBOUR_MUTE && port_probe_retries(port))
		neighbour_retry_later(port);
}

const struct attribute_class neighbour_class = {
	.id = UMAD_SM_ATTR_NODE_INFO,
	.blocks = blocks,
	.modifier = modifier_is_block_number,
	.is_observed = is_observed,
	.observe = observe,
};
