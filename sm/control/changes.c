/* The requests that make the manager do something. */
#include "analysis/drain_connectivity.h"
#include "base/alloc.h"
#include "protocol/describe.h"
#include "sm/control/request.h"

enum { MAX_WARNINGS_LISTED = 200 };

static void list_warning(void *context, const char *text)
{
	log_warning("%s", text);
	if (json_array_size(context) < MAX_WARNINGS_LISTED)
		json_array_append_new(context, json_text(text));
}

/* The work is done once status counts more rounds than this, and is settled. */
static void put_rounds(struct control_call *call)
{
	json_put_count(call->result, "rounds", manager_status(call->control->manager).rounds);
}

static void run_reload(struct control_call *call)
{
	json_t *listed = json_array();
	struct warnings warnings = { list_warning, listed };
	struct error error;

	put_rounds(call);
	json_put(call->result, "warnings", listed);
	if (call->control->reload(call->control->context, &warnings, &error))
		control_fail(call, "refused", "%s", error.text);
	else if (call->control->service_failure.text[0])
		json_array_append_new(listed, json_text(call->control->service_failure.text));
}

static void run_sweep(struct control_call *call)
{
	put_rounds(call);
	manager_sweep(call->control->manager);
}

static void run_rebalance(struct control_call *call)
{
	struct error error;

	put_rounds(call);
	if (manager_rebalance(call->control->manager, &error))
		control_fail(call, "refused", "%s", error.text);
}

/* Such a drain could never be safe, and could send routes back to one that was called safe. */
static bool refuse_if_needed_by_hosts(struct control_call *call, struct event_place place)
{
	if (!call->view || json_get_flag(call->arguments, "force"))
		return false;

	const struct topology *topology = call->view->topology;
	uint32_t port = topology_find_port(topology, place.node_guid, place.port);
	size_t count;
	const struct event_place *present = manager_drains(call->control->manager, &count);
	struct event_place *drains = xcalloc(count + 1, sizeof(*drains));

	for (size_t i = 0; i <= count; i++)
		drains[i] = i < count ? present[i] : place;

	struct drain_connectivity *connectivity =
		drain_connectivity_create(topology, drains, count + 1);
	uint32_t hosts = drain_connectivity_hosts_behind(connectivity, port);

	if (hosts)
		control_fail(call, "refused",
			     "without %s%s, %u %s cut off; nothing was changed. "
			     "--force drains it all the same",
			     topology_label(topology, port).text,
			     count ? " and what is drained already" : "", hosts,
			     hosts == 1 ? "host is" : "hosts are");
	free(connectivity);
	free(drains);
	return hosts;
}

static void set_drained(struct control_call *call, bool drained)
{
	uint64_t guid = 0, port = 0;
	struct error error;

	if (!control_number(call, "guid", UINT64_MAX, &guid) ||
	    !control_number(call, "port", NODE_MAX_PORTS, &port))
		return;

	struct event_place place = { guid, (uint8_t)port };
	put_rounds(call);
	if (!guid)
		control_fail(call, "bad_request", "\"guid\" must name a node");
	else if (!(drained && refuse_if_needed_by_hosts(call, place)) &&
		 manager_drain(call->control->manager, place, drained, &error))
		control_fail(call, "refused", "%s", error.text);
}

static void run_drain(struct control_call *call)
{
	set_drained(call, true);
}

static void run_undrain(struct control_call *call)
{
	set_drained(call, false);
}

const struct control_request reload_request = {
	.name = "reload",
	.is_privileged = true,
	.run = run_reload,
};

const struct control_request sweep_request = {
	.name = "sweep",
	.is_privileged = true,
	.run = run_sweep,
};

const struct control_request rebalance_request = {
	.name = "rebalance",
	.is_privileged = true,
	.run = run_rebalance,
};

const struct control_request drain_request = {
	.name = "drain",
	.is_privileged = true,
	.run = run_drain,
};

const struct control_request undrain_request = {
	.name = "undrain",
	.is_privileged = true,
	.run = run_undrain,
};
