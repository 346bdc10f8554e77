#include "sm/control/maintenance.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "analysis/reachable_topology.h"
#include "base/text.h"

/* For this long, an enabled port without a link is not a fault. */
#define TRAINING_US SECONDS(60)

static uint32_t find_port(const struct topology *topology, struct event_place place)
{
	return topology ? topology_find_port(topology, place.node_guid, place.port) : NO_INDEX;
}

static const struct topology *topology_of(const struct manager *manager)
{
	return manager_view(manager) ? manager_view(manager)->topology : NULL;
}

/* A cable may be named by either end, also while it is unplugged. */
static const struct drain *find_entry(struct manager *manager, enum drain_action action,
				      struct event_place place)
{
	const struct drains *drains = manager_drains(manager);
	const struct topology *topology = topology_of(manager);
	const struct drain *drain = drains_find(drains, action, place);
	uint32_t port = find_port(topology, place);

	if (drain || !place.port)
		return drain;
	if (port != NO_INDEX && topology->ports[port].peer != NO_INDEX)
		return drains_find(drains, action,
				   topology_place(topology, topology->ports[port].peer));
	for (size_t i = 0; i < drains->count; i++)
		if (drains->list[i].action == action && same_place(drains->list[i].peer, place))
			return &drains->list[i];
	return NULL;
}

static void tell(struct manager *manager, const struct drain *drain, const char *kind,
		 const char *state, const char *reason)
{
	events_emit(manager_events(manager),
		    (struct event){ kind, LOG_NOTICE, drain->at, drain->peer, NULL },
		    "%s is %s%s%s",
		    port_label(drain->name, drain->at.node_guid, drain->at.port).text, state,
		    *reason ? ": " : "", reason);
	manager_follow_drains(manager, drain->action == DRAIN_ROUTES ? NULL : &drain->at);
}

static struct drain entry_for(const struct topology *topology, uint32_t port,
			      enum drain_action action)
{
	struct drain drain = { .action = action, .at = topology_place(topology, port) };
	uint32_t peer = topology->ports[port].peer;

	memcpy(drain.name, topology_node_of(topology, port)->description, sizeof(drain.name));
	if (peer != NO_INDEX) {
		drain.peer = topology_place(topology, peer);
		memcpy(drain.peer_name, topology_node_of(topology, peer)->description,
		       sizeof(drain.peer_name));
	}
	return drain;
}

/* Repeating a request changes only the reason, if one is given. */
static int add_entry(struct manager *manager, struct drain *drain,
		     const struct maintenance_order *order, struct error *error)
{
	const struct drain *known = find_entry(manager, drain->action, drain->at);

	drain->since_us = order->time_us;
	if (known)
		*drain = *known;
	if (order->reason) {
		snprintf(drain->reason, sizeof(drain->reason), "%s", order->reason);
		text_make_printable(drain->reason);
	}
	if (!drains_put(manager_drains(manager), drain))
		return error_set(error, -E2BIG, "at most %d things can be drained or disabled",
				 MAX_DRAINS);
	return 0;
}

int maintenance_check_drain(const struct topology *topology, struct event_place place,
			    struct error *error)
{
	uint32_t port = find_port(topology, place);

	if (port == NO_INDEX || topology_node_of(topology, port)->type != NODE_SWITCH ||
	    (topology->ports[port].peer != NO_INDEX &&
	     topology_peer_switch(topology, port) == NO_INDEX))
		return error_set(error, -EINVAL,
				 "only a switch, or a cable between switches, can be drained");
	return 0;
}

int maintenance_drain(struct manager *manager, const struct maintenance_order *order,
		      struct error *error)
{
	const struct topology *topology = topology_of(manager);

	if (maintenance_check_drain(topology, order->place, error))
		return -EINVAL;

	struct drain drain = entry_for(topology, find_port(topology, order->place), DRAIN_ROUTES);
	int result = add_entry(manager, &drain, order, error);

	if (!result)
		tell(manager, &drain, "drained", "drained", drain.reason);
	return result;
}

static struct port_label label_of(const struct topology *topology, struct event_place place)
{
	uint32_t port = find_port(topology, place);

	return port == NO_INDEX ? port_label("", place.node_guid, place.port) :
				  topology_label(topology, port);
}

int maintenance_undrain(struct manager *manager, const struct maintenance_order *order,
			struct error *error)
{
	const struct drain *known = find_entry(manager, DRAIN_ROUTES, order->place);

	if (!known)
		return error_set(error, -ENOENT, "%s is not drained",
				 label_of(topology_of(manager), order->place).text);

	struct drain drain = *known;

	drains_remove(manager_drains(manager), DRAIN_ROUTES, drain.at);
	tell(manager, &drain, "undrained", "back in use", "");
	return 0;
}

/* A switch that is out of reach could never be told to enable its port again. */
static bool cuts_off_switches(const struct view *view, const struct drains *drains, uint32_t port)
{
	struct topology *cut = topology_copy(view->topology);

	for (uint32_t other = 0; other < cut->port_count; other++)
		if (cut->ports[other].peer != NO_INDEX &&
		    (other == port || drains_port_is_disabled(drains, topology_place(cut, other))))
			topology_cut(cut, other);

	struct topology *left = reachable_topology_create(cut, view->local_port);
	bool has_fewer = left->switch_count < cut->switch_count;

	topology_unref(left);
	topology_unref(cut);
	return has_fewer;
}

/* The switch port that stands for place: a host that disabled its own would be out of reach. */
static int find_switch_port(struct manager *manager, struct event_place place, uint32_t *port,
			    struct error *error)
{
	const struct topology *topology = topology_of(manager);

	if (!topology || manager_status(manager).state != SM_MASTER ||
	    manager_config(manager)->options.read_only)
		return error_set(error, -EPERM, "only the master can disable or enable a port");
	*port = place.port ? find_port(topology, place) : NO_INDEX;
	if (*port != NO_INDEX)
		*port = topology_delivery_port(topology, *port);
	if (*port == NO_INDEX)
		return error_set(error, -EINVAL,
				 "%s is neither a port of a switch nor cabled to one",
				 label_of(topology, place).text);
	return 0;
}

int maintenance_disable(struct manager *manager, const struct maintenance_order *order,
			struct error *error)
{
	const struct view *view = manager_view(manager);
	uint32_t port = NO_INDEX;
	int result = find_switch_port(manager, order->place, &port, error);

	if (result)
		return result;
	if (cuts_off_switches(view, manager_drains(manager), port))
		return error_set(
			error, -EINVAL,
			"without %s, this manager could not reach every switch; nothing was changed",
			topology_label(view->topology, port).text);

	struct drain drain = entry_for(view->topology, port, DRAIN_DISABLE);

	result = add_entry(manager, &drain, order, error);
	if (result)
		return result;
	drains_remove(manager_drains(manager), DRAIN_ENABLE, drain.at);
	tell(manager, &drain, "port_disabled", "being disabled", drain.reason);
	return 0;
}

int maintenance_enable(struct manager *manager, const struct maintenance_order *order,
		       struct error *error)
{
	const struct drain *known = find_entry(manager, DRAIN_DISABLE, order->place);
	uint32_t port = NO_INDEX;
	/* A port that some other tool has disabled is enabled too. */
	int result = known ? 0 : find_switch_port(manager, order->place, &port, error);

	if (result)
		return result;

	struct drain drain = known ? *known : entry_for(topology_of(manager), port, DRAIN_ENABLE);

	drains_remove(manager_drains(manager), DRAIN_DISABLE, drain.at);
	drain.action = DRAIN_ENABLE;
	result = add_entry(manager, &drain, order, error);
	if (!result)
		tell(manager, &drain, "port_enabled", "being enabled", "");
	return result;
}

void maintenance_forget_enabled(struct manager *manager, uint64_t time_us)
{
	const struct view *view = manager_view(manager);
	struct drains *drains = manager_drains(manager);

	for (size_t i = drains->count; view && i-- && drains->list[i].action == DRAIN_ENABLE;) {
		uint32_t port = find_port(view->topology, drains->list[i].at);
		bool is_late = time_us > drains->list[i].since_us + TRAINING_US;

		if (port == NO_INDEX ?
			    is_late :
			    view_port(view, port)->info.physical_state != PHYSICAL_DISABLED &&
				    (is_late || view_port(view, port)->info.state == PORT_ACTIVE))
			drains_remove(drains, DRAIN_ENABLE, drains->list[i].at);
	}
}
