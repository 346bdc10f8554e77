/*
 * The history request: the fabric at an earlier time, or the present one with all that has left it.
 */
#include "base/alloc.h"
#include "sm/control/request.h"
#include "sm/control/snapshot_write.h"
#include "sm/health/health.h"

static const struct topology *find_topology(struct control_call *call)
{
	const struct history *history = health_history(call->control->health);
	const struct topology *known = health_known_topology(call->control->health);
	const json_t *at = json_object_get(call->arguments, "at");
	double time_ms = json_number_value(at) * 1e3;

	if (!at)
		return topology_ref(known ? known : call->view->topology);
	if (!json_is_number(at) || time_ms < 0 || time_ms > 1e15) {
		control_fail(call, "bad_request", "\"at\" must be a time in seconds since 1970");
		return NULL;
	}

	const struct topology *topology =
		history ? history_topology_at(history, (uint64_t)time_ms) : NULL;

	if (topology && topology->end_port_count)
		return topology;
	topology_unref(topology);
	if (history && history_since_ms(history))
		control_fail(
			call, "bad_request",
			"the history reaches back only %.0f s, and has no fabric for that time",
			(double)loop_wall_clock_us(call->control->loop) / 1e6 -
				(double)history_since_ms(history) / 1e3);
	else
		control_fail(call, "not_ready",
			     "this daemon has no history yet; only a master records one");
	return NULL;
}

static void clear_view(void *view)
{
	topology_unref(((struct view *)view)->topology);
}

static void run_history(struct control_call *call)
{
	const struct topology *topology = find_topology(call);

	if (!topology)
		return;

	struct event_place local = topology_place(call->view->topology, call->view->local_port);
	struct view view = { .topology = topology,
			     .config = call->view->config,
			     .local_port =
				     topology_find_port(topology, local.node_guid, local.port) };

	if (view.local_port == NO_INDEX)
		view.local_port = 0;
	call->state = xmemdup(&view, sizeof(view));
	call->clear_state = clear_view;
	json_object_update_new(call->result, snapshot_summary(&view, NULL));
}

static json_t *next_node(struct control_call *call)
{
	return control_next_view_item(call, call->state);
}

const struct control_request history_request = {
	.name = "history",
	.needs_view = true,
	.run = run_history,
	.next_item = next_node,
};
