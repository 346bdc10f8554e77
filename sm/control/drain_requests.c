/* The requests that take hardware out of use and back: drain, undrain, disable and enable. */
#include "analysis/drain_connectivity.h"
#include "base/alloc.h"
#include "sm/control/maintenance.h"
#include "sm/control/request.h"
#include "sm/health/health.h"

/* The places of a request, followed by room for those that are drained already. */
struct places {
	size_t count;
	struct event_place list[];
};

static bool read_place(const json_t *item, struct event_place *place)
{
	json_int_t port = json_get_integer(item, "port");

	*place = (struct event_place){ json_get_guid(item, "guid"), (uint8_t)port };
	return place->node_guid && port >= 0 && port <= NODE_MAX_PORTS;
}

/* From "places", or from "guid" and "port". They last as long as the call. NULL after a failure. */
static struct places *read_places(struct control_call *call)
{
	const json_t *list = json_object_get(call->arguments, "places");
	size_t count = list ? json_array_size(list) : 1;
	size_t room = count + manager_drains(call->control->manager)->count;
	struct places *places = call->state =
		xmalloc(sizeof(*places) + room * sizeof(places->list[0]));
	uint64_t guid = 0, port = 0;

	if (!control_number(call, "guid", UINT64_MAX, &guid) ||
	    !control_number(call, "port", NODE_MAX_PORTS, &port))
		return NULL;

	bool is_sound = list ? count : guid;

	places->count = count;
	if (!list)
		places->list[0] = (struct event_place){ guid, (uint8_t)port };
	for (size_t i = 0; list && is_sound && i < count; i++)
		is_sound = read_place(json_array_get(list, i), &places->list[i]);
	if (!is_sound)
		control_fail(call, "bad_request",
			     "\"guid\" must name a node, or \"places\" list some");
	return is_sound ? places : NULL;
}

static void carry_out(struct control_call *call, const struct places *places,
		      int (*act)(struct manager *manager, const struct maintenance_order *order,
				 struct error *error))
{
	struct maintenance_order order = { .time_us = loop_wall_clock_us(call->control->loop) };
	struct error error;

	if (!places || !control_reason(call, &order.reason))
		return;
	control_put_rounds(call);
	for (size_t i = 0; i < places->count; i++) {
		order.place = places->list[i];
		if (act(call->control->manager, &order, &error)) {
			control_fail(call, "refused", "%s%s", error.text,
				     i ? "; those before it were changed" : "");
			return;
		}
	}
}

/*
 * Refuses a drain that would cut hosts off. It could never be safe to unplug, and could send routes
 * back over an earlier drain that was reported safe.
 */
static bool refuse_if_needed_by_hosts(struct control_call *call, struct places *places)
{
	const struct topology *topology = call->view->topology;
	const struct drains *drains = manager_drains(call->control->manager);
	size_t total = places->count, drained = drains_count(drains, DRAIN_ROUTES);
	uint32_t hosts = 0, port = NO_INDEX;

	for (size_t i = 0; i < drained; i++)
		places->list[total++] = drains->list[i].at;

	struct drain_connectivity *connectivity =
		drain_connectivity_create(topology, places->list, total);

	for (size_t i = 0; !hosts && i < places->count; i++) {
		port = topology_find_port(topology, places->list[i].node_guid,
					  places->list[i].port);
		hosts = drain_connectivity_hosts_behind(connectivity, port);
	}
	if (hosts)
		control_fail(call, "refused",
			     "without %s%s%s, %u %s cut off; nothing was changed. "
			     "--force drains it all the same",
			     topology_label(topology, port).text,
			     places->count > 1 ? " and the others" : "",
			     drained ? " and what is drained already" : "", hosts,
			     hosts == 1 ? "host is" : "hosts are");
	free(connectivity);
	return hosts;
}

static void run_drain(struct control_call *call)
{
	struct places *places = read_places(call);
	struct error error;

	for (size_t i = 0; places && i < places->count; i++)
		if (maintenance_check_drain(call->view ? call->view->topology : NULL,
					    places->list[i], &error)) {
			control_fail(call, "refused", "%s", error.text);
			return;
		}
	if (places && call->view && !json_get_flag(call->arguments, "force") &&
	    refuse_if_needed_by_hosts(call, places))
		return;
	carry_out(call, places, maintenance_drain);
}

/* Unplugging makes errors, and those of a cable that was replaced no longer matter. */
static void forgive_cables(struct perf *perf, const struct topology *topology,
			   struct event_place place)
{
	uint32_t first =
		topology ? topology_find_port(topology, place.node_guid, place.port) : NO_INDEX;

	if (first == NO_INDEX)
		return;

	uint32_t last = place.port ? first : first + topology_node_of(topology, first)->port_count;

	for (uint32_t port = first; port <= last; port++) {
		perf_forgive(perf, topology_place(topology, port));
		if (topology->ports[port].peer != NO_INDEX)
			perf_forgive(perf, topology_place(topology, topology->ports[port].peer));
	}
}

static void forgive_errors(struct control_call *call, const struct places *places)
{
	for (size_t i = 0; !call->failure && i < places->count; i++)
		forgive_cables(call->control->perf, health_known_topology(call->control->health),
			       places->list[i]);
}

/*
 * The known topology drops a switch's cables once another switch has taken them over. So the
 * neighbours of one that has left are looked up in the history, at the time of its drain.
 */
static void forgive_former_neighbours(struct control_call *call, const struct places *places)
{
	const struct history *history = health_history(call->control->health);
	const struct drains *drains = manager_drains(call->control->manager);

	for (size_t i = 0; history && call->view && i < places->count; i++) {
		const struct drain *drain = drains_find(drains, DRAIN_ROUTES, places->list[i]);

		if (!drain ||
		    topology_find_node(call->view->topology, drain->at.node_guid) != NO_INDEX)
			continue;

		struct topology *then = history_topology_at(history, drain->since_us / 1000);

		forgive_cables(call->control->perf, then, drain->at);
		topology_unref(then);
	}
}

static void run_undrain(struct control_call *call)
{
	const struct places *places = read_places(call);

	if (!places)
		return;
	forgive_former_neighbours(call, places);
	carry_out(call, places, maintenance_undrain);
	forgive_errors(call, places);
}

static void run_disable(struct control_call *call)
{
	carry_out(call, read_places(call), maintenance_disable);
}

static void run_enable(struct control_call *call)
{
	const struct places *places = read_places(call);

	carry_out(call, places, maintenance_enable);
	if (places)
		forgive_errors(call, places);
}

const struct control_request drain_request = {
	.name = "drain",
	.is_privileged = true,
	.changes_state = true,
	.run = run_drain,
};

const struct control_request undrain_request = {
	.name = "undrain",
	.is_privileged = true,
	.changes_state = true,
	.run = run_undrain,
};

const struct control_request disable_request = {
	.name = "disable",
	.is_privileged = true,
	.changes_state = true,
	.run = run_disable,
};

const struct control_request enable_request = {
	.name = "enable",
	.is_privileged = true,
	.changes_state = true,
	.run = run_enable,
};
