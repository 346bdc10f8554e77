/* Hosts transmit as soon as they are Active, so their keys, LIDs and routes have to be in place. */
#include "sm/attributes/link_state.h"

#include "sm/attributes/port_settings.h"
#include "sm/attributes/restart.h"
#include "sm/attributes/vl_tables.h"
#include "sm/sa/sa.h"

static bool end_may_be_armed(const struct intent *intent, struct device_port *port)
{
	const struct device *device = port->device;
	const struct device_port *end = port_end(port);

	if (port->progress < LINK_ROUTED || device_is_failing(device) ||
	    !intent_port(intent, end)->lid)
		return false;
	if (intent_is_rehearsal(intent))
		return true;
	return block_state(port, ATTRIBUTE_PORT_INFO, 0) >= BLOCK_WRITING &&
	       end->info.lid == intent_port(intent, end)->lid &&
	       (!device_is_switch(device) || device->sw.routes != ROUTES_UNSETTLED) &&
	       (port->pkeys_in_place || !port_managed_pkey_blocks(port)) &&
	       link_parameters_are_in_place(intent, port);
}

static bool end_may_be_active(const struct intent *intent, struct device_port *port)
{
	if (!end_may_be_armed(intent, port))
		return false;
	if (intent_is_rehearsal(intent))
		return true;
	/* Routes over several VLs are free of deadlock only with their maps. */
	if (port->info.state < PORT_ARMED ||
	    (intent->goal->vl_plan && !vl_tables_are_in_place(intent, port)))
		return false;
	if (port_is_exit(port) && !block_is_known(port, ATTRIBUTE_NEIGHBOUR, 0))
		return false;
	if (!port_is_external(port))
		return true;
	if (!restart_is_ruled_out(port->device))
		return false;
	return !port_joins_switches(port) || port->peer->info.state == PORT_ACTIVE ||
	       port->info.state == PORT_ACTIVE ||
	       (intent->may_activate_switch_links &&
		sa_may_activate(intent->sa, port->device->guid, port->number));
}

enum want link_want_armed(const struct intent *intent, struct block_ref block, const uint8_t *held,
			  struct mad_request *set)
{
	struct device_port *port = block.port;

	if (!held || port->progress < LINK_PLANNED || !port_has_link(port))
		return WANT_NOTHING;
	if (port->info.state == PORT_INIT)
		return end_may_be_armed(intent, port) &&
				       (!port->peer || end_may_be_armed(intent, port->peer)) ?
			       settings_write(intent, port, PORT_ARMED, 0, set) :
			       WANT_NOTHING;
	/* The settings that were put off until the SA serves, or until the P_Keys were written. */
	if (!intent_port(intent, port_end(port))->lid || settings_are_in_place(intent, port))
		return WANT_NOTHING;
	return settings_write(intent, port, 0, 0, set);
}

enum want link_want_active(const struct intent *intent, struct block_ref block, const uint8_t *held,
			   struct mad_request *set)
{
	struct device_port *port = block.port;
	/* Hosts come last: a join that is lost on a link which is not Active yet costs seconds. */
	bool is_host = !device_is_switch(port->device) && port != port->device->subnet->local;

	if (!held || port->info.state == PORT_ACTIVE || !port_has_link(port) ||
	    port->progress < (is_host ? LINK_RELEASED : LINK_ROUTED) ||
	    !end_may_be_active(intent, port) ||
	    (port->peer && !end_may_be_active(intent, port->peer)))
		return WANT_NOTHING;
	return settings_write(intent, port, PORT_ACTIVE, 0, set);
}

/*
 * A host that restarted after its P_Keys were written has the full default key again, and a host
 * that was plugged in instead has the other's keys. Neither shows while the port is in Init. Once
 * it is Armed, either would put it back in Init, so this is the time to check its P_Keys and GUID.
 */
void link_note_armed(const struct intent *intent, struct device_port *port)
{
	struct device *device = port->device;

	if (port->progress < LINK_ROUTED)
		return;
	device_schedule(device, STAGE_ACTIVATION, ATTRIBUTE_BIT(ATTRIBUTE_PORT_INFO));
	if (device_is_switch(device))
		return;
	device_schedule(device, STAGE_SETTINGS, ALL_ATTRIBUTES);
	if (!partitions_are_set(intent->config->partitions) || !port->peer)
		return;
	block_invalidate(port, ATTRIBUTE_PKEYS, 0);
	port_probe_again(port->peer);
}
