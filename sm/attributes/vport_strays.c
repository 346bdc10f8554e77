#include "sm/attributes/vport_strays.h"

#include "base/alloc.h"
#include "sm/attributes/lft.h"
#include "sm/model/lft_cache.h"

static uint8_t unanswered_entry(const struct device *device, unsigned int lid)
{
	return device->sw.sent_block == lid / LFT_BLOCK_LIDS ?
		       device->sw.sent_entries[lid % LFT_BLOCK_LIDS] :
		       NO_ROUTE;
}

/* An entry above the LinearFDBTop may be in use already if a Set of that top is unanswered. */
static uint8_t entry_in_use(const struct device *device, unsigned int lid)
{
	return block_is_known(&device->ports[0], ATTRIBUTE_SWITCH_INFO, 0) ||
			       !block_is_known(&device->ports[0], ATTRIBUTE_LFT,
					       lid / LFT_BLOCK_LIDS) ?
		       lft_cached_port(device, lid) :
		       lft_cache_entry(device, lid);
}

bool vport_entry_is_stray(const struct device *device, unsigned int lid, unsigned int followed)
{
	uint8_t held = entry_in_use(device, lid), sent = unanswered_entry(device, lid);
	uint8_t copy = lft_cached_port(device, followed);

	return (held != NO_ROUTE && held != copy) || (sent != NO_ROUTE && sent != copy);
}

/* The port by which an entry sends packets to another node, or NULL. */
static const struct device_port *exit_of(const struct device *device, uint8_t entry)
{
	return entry && entry <= device->info.port_count ? &device->ports[entry] : NULL;
}

/* Whether it may carry packets to and from a node that the plan knows nothing of. */
static bool is_open_exit(const struct intent *intent, const struct device_port *port)
{
	return port->info.state >= PORT_ARMED && intent_port(intent, port)->peer == NO_INDEX;
}

static bool has_open_exit(const struct intent *intent, const struct device *device)
{
	for (unsigned int number = 1; number <= device->info.port_count; number++)
		if (is_open_exit(intent, &device->ports[number]))
			return true;
	return false;
}

static bool may_lead_to_switch(const struct intent *intent, const struct device_port *port)
{
	return port && (port_joins_switches(port) || is_open_exit(intent, port));
}

static bool has_unread_entry(const struct device *device, unsigned int lid)
{
	uint32_t block = lid / LFT_BLOCK_LIDS;

	return block != device->sw.sent_block &&
	       !block_is_known(&device->ports[0], ATTRIBUTE_LFT, block) &&
	       block < lft_blocks_in_use(device);
}

/*
 * Packets for any LID may come in by an open exit. That can close a loop until the first step of a
 * plan has emptied the entries that lead out by such exits. So a switch that is still on its way to
 * a plan's routes only moves the copies that it has, and gets the others in the last steps.
 */
static bool may_precede_withdrawal(struct vport_entry_copy copy)
{
	const struct switch_state *sw = &copy.device->sw;

	return sw->routes == ROUTES_UNSETTLED &&
	       (sw->order.kind == ROUTES_NONE ||
		(sw->order.kind == ROUTES_LISTED && copy.held == NO_ROUTE));
}

bool vport_copy_meets_unread_table(const struct intent *intent, struct vport_entry_copy copy)
{
	const struct device_port *exit = exit_of(copy.device, copy.wanted);

	if (copy.wanted == copy.held || !may_lead_to_switch(intent, exit))
		return false;
	return is_open_exit(intent, exit) ||
	       (exit->info.state == PORT_ACTIVE &&
		has_unread_entry(exit->peer->device, copy.lid)) ||
	       (may_precede_withdrawal(copy) && has_open_exit(intent, copy.device));
}

static bool stays_at(const struct tables *tables, const struct device_port *exit, unsigned int lid)
{
	uint32_t at = tables->topology->nodes[exit->device->node].switch_index;

	return tables_port(tables, at, lid) == exit->number &&
	       lft_cached_port(exit->device, lid) == exit->number;
}

/*
 * Whether the route to some host leaves by the two ports in turn, now and when the plan is done.
 * On several VLs that proves nothing, since a turn may be safe for some SLs only.
 */
static bool is_planned_turn(const struct intent *intent, const struct device_port *first,
			    const struct device_port *second)
{
	const struct topology *topology = intent->topology;
	const struct tables *tables = intent->target ? intent->target : intent->goal;

	if (intent->goal->vl_plan || first->device->node == NO_INDEX ||
	    second->device->node == NO_INDEX)
		return false;
	for (unsigned int lid = 1; lid <= topology->top_lid; lid++)
		if (stays_at(tables, first, lid) && stays_at(tables, second, lid) &&
		    topology->lid_ports[lid] != NO_INDEX &&
		    topology_is_host(topology, topology->lid_ports[lid]))
			return true;
	return false;
}

/* port is the one of the copy's switch that leads to the neighbour with this entry. */
static bool makes_unplanned_turn(const struct intent *intent, struct vport_entry_copy copy,
				 const struct device_port *port, uint8_t entry)
{
	const struct device *neighbour = port->peer->device;
	const struct device_port *own = exit_of(copy.device, copy.wanted);
	const struct device_port *stray = exit_of(neighbour, entry);

	if (!stray || entry == lft_cached_port(neighbour, copy.followed))
		return false;
	if (stray == port->peer && !is_planned_turn(intent, stray, own))
		return true;
	return own == port && (neighbour->node == NO_INDEX || may_lead_to_switch(intent, stray)) &&
	       !is_planned_turn(intent, own, stray);
}

/* A plan takes its first step only when such a switch has replaced its stray entries. */
static bool takes_sets(const struct device *device)
{
	return device->response == RESPONSE_PROMPT && !device->refused_attribute;
}

bool vport_copy_meets_stray(const struct intent *intent, struct vport_entry_copy copy)
{
	if (!may_lead_to_switch(intent, exit_of(copy.device, copy.wanted)))
		return false;
	DEVICE_FOR_EACH_PORT(port, copy.device) {
		if (!port_joins_switches(port))
			continue;

		const struct device *neighbour = port->peer->device;

		if (copy.wanted == copy.held && takes_sets(neighbour))
			continue;
		if (makes_unplanned_turn(intent, copy, port, entry_in_use(neighbour, copy.lid)) ||
		    makes_unplanned_turn(intent, copy, port, unanswered_entry(neighbour, copy.lid)))
			return true;
	}
	return false;
}
