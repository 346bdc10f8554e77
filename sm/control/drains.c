/* What is drained, and whether each may be unplugged. The tables as written decide that. */
#include <string.h>

#include "analysis/drain_connectivity.h"
#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/request.h"
#include "sm/sa/inspect.h"

/* What still depends on the cables of a drain. */
struct reliance {
	uint64_t routes;  /* table entries that lead over them, and not to the drained switch */
	uint64_t transit; /* those of them that do not lead to its hosts either */
	uint64_t hosts;	  /* that would be cut off, were all that is drained unplugged */
	bool unmarked;	  /* the drain is newer than the view */
	bool unconfirmed; /* a switch that forwards to them does not answer */
};

static void add_route(const struct topology *topology, unsigned int lid, uint32_t drained_switch,
		      struct reliance *reliance)
{
	uint32_t target = topology_find_lid(topology, lid);
	uint32_t delivery =
		target == NO_INDEX ? NO_INDEX : topology_delivery_port(topology, target);

	/* A host that is off keeps its entries, but no packet follows them. */
	if (delivery == NO_INDEX)
		return;

	bool is_transit = topology->ports[delivery].node != drained_switch;

	reliance->transit += is_transit;
	reliance->routes += is_transit || topology_is_host(topology, target);
}

/* Adds what is sent from a port, except to drained_switch, which may be NO_INDEX. */
static void add_sender(const struct view *view, uint32_t port, uint32_t drained_switch,
		       struct reliance *reliance)
{
	const struct topology *topology = view->topology;
	const struct port *sender = &topology->ports[port];
	uint32_t switch_index = topology->nodes[sender->node].switch_index;

	reliance->hosts += topology_is_host(topology, port);
	if (switch_index == NO_INDEX || !view->tables)
		return;
	reliance->unmarked |= !sender->avoid && topology_peer_switch(topology, port) != NO_INDEX;
	reliance->unconfirmed |= view->nodes[sender->node]->failing;
	for (unsigned int lid = 1; lid <= topology->top_lid; lid++)
		if (tables_port(view->tables, switch_index, lid) == sender->number)
			add_route(topology, lid, drained_switch, reliance);
}

static struct reliance reliance_on(const struct view *view, uint32_t port)
{
	const struct port *ports = view->topology->ports;
	struct reliance reliance = { 0 };

	if (port == NO_INDEX)
		return reliance;
	if (ports[port].peer != NO_INDEX) {
		add_sender(view, port, NO_INDEX, &reliance);
		add_sender(view, ports[port].peer, NO_INDEX, &reliance);
	} else if (ports[port].number == 0) {
		for (uint32_t i = 1; i <= topology_node_of(view->topology, port)->port_count; i++)
			if (ports[port + i].peer != NO_INDEX)
				add_sender(view, ports[port + i].peer, ports[port].node, &reliance);
	}
	return reliance;
}

static void note_pending_routes(void *pending, const struct event *problem)
{
	*(bool *)pending |= !strcmp(problem->kind, "routes_pending");
}

static const char *verdict_on(const struct control_call *call, const struct reliance *reliance)
{
	const struct manager *manager = call->control->manager;
	struct manager_status status = manager_status(manager);
	bool has_pending_routes = false;

	if (status.state != SM_MASTER || !call->view->tables ||
	    call->view->config->options.read_only)
		return "not_master";
	manager_problems(manager, note_pending_routes, &has_pending_routes);
	/* A view with incomplete routes is that of a plan that pauses, and has more to move. */
	if (reliance->transit && !call->view->routes_complete && !status.settled)
		return "moving";
	if (reliance->unmarked || (has_pending_routes && reliance->routes && !reliance->hosts))
		return "moving";
	if (reliance->hosts || reliance->routes)
		return "in_use";
	if (reliance->unconfirmed || status.drains_hold_packets ||
	    sa_multicast_is_pending(manager_sa(manager)))
		return "moving";
	return "safe";
}

static void put_storage(struct control_call *call)
{
	const struct state_file *file = manager_drains(call->control->manager)->file;

	json_put_flag(call->result, "saved", state_file_is_saved(file));
	json_put_text(call->result, "save_error", state_file_failure(file));
}

static void run_drains(struct control_call *call)
{
	const struct drains *drains = manager_drains(call->control->manager);
	size_t count = drains_count(drains, DRAIN_ROUTES);
	struct event_place *places = xcalloc(count, sizeof(*places));

	for (size_t i = 0; i < count; i++)
		places[i] = drains->list[i].at;
	put_storage(call);
	call->state = drain_connectivity_create(call->view->topology, places, count);
	free(places);
}

/* Hardware that is switched off keeps the names that it had. */
static json_t *describe_drain(const struct topology *topology, const struct drain *drain)
{
	uint32_t port = topology_find_port(topology, drain->at.node_guid, drain->at.port);
	uint32_t peer = port == NO_INDEX ? NO_INDEX : topology->ports[port].peer;
	json_t *item = json_object();

	json_put(item, "at",
		 port == NO_INDEX ? describe_named_place(drain->at, drain->name) :
				    describe_port(topology, port));
	json_put(item, "peer",
		 peer == NO_INDEX ? describe_named_place(drain->peer, drain->peer_name) :
				    describe_port(topology, peer));
	json_put_text(item, "reason", *drain->reason ? drain->reason : NULL);
	json_put(item, "since", describe_time(drain->since_us));
	return item;
}

static json_t *next_drain(struct control_call *call)
{
	const struct topology *topology = call->view->topology;
	const struct drains *drains = manager_drains(call->control->manager);

	if (call->cursor >= drains_count(drains, DRAIN_ROUTES))
		return NULL;

	const struct drain *drain = &drains->list[call->cursor++];
	uint32_t port = topology_find_port(topology, drain->at.node_guid, drain->at.port);
	struct reliance reliance = reliance_on(call->view, port);
	json_t *item = describe_drain(topology, drain);

	reliance.hosts += drain_connectivity_hosts_behind(call->state, port);
	json_put_flag(item, "present",
		      port != NO_INDEX &&
			      (!drain->at.port || topology->ports[port].peer != NO_INDEX));
	json_put_text(item, "state", verdict_on(call, &reliance));
	json_put_count(item, "routes", reliance.routes);
	json_put_count(item, "hosts", reliance.hosts);
	return item;
}

const struct control_request drains_request = {
	.name = "drains",
	.needs_view = true,
	.run = run_drains,
	.next_item = next_drain,
};

/* NULL for a port that has been enabled. */
static const char *switching_state(const struct view *view, const struct drain *drain)
{
	uint32_t port = topology_find_port(view->topology, drain->at.node_guid, drain->at.port);
	bool is_disabled =
		port != NO_INDEX && view_port(view, port)->info.physical_state == PHYSICAL_DISABLED;

	if (drain->action == DRAIN_ENABLE)
		return is_disabled ? "enabling" : NULL;
	if (port == NO_INDEX)
		return "absent";
	return is_disabled ? "disabled" : "disabling";
}

static json_t *next_disabled_port(struct control_call *call)
{
	const struct drains *drains = manager_drains(call->control->manager);

	for (size_t index;
	     (index = drains_count(drains, DRAIN_ROUTES) + call->cursor++) < drains->count;) {
		const char *state = switching_state(call->view, &drains->list[index]);

		if (!state)
			continue;

		json_t *item = describe_drain(call->view->topology, &drains->list[index]);

		json_put_text(item, "state", state);
		return item;
	}
	return NULL;
}

const struct control_request disabled_ports_request = {
	.name = "disabled_ports",
	.needs_view = true,
	.run = put_storage,
	.next_item = next_disabled_port,
};
