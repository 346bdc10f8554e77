#include "sm/control/standby_calls.h"

#include "base/alloc.h"
#include "sm/replication/relay.h"

#define POLL_US MILLISECONDS(2)

struct standby_call {
	struct request_origin origin;
	json_t *request;
	struct control_call *call; /* NULL until it is started */
};

struct standby_calls {
	const struct control *control;
	struct loop_timer *timer;
	struct standby_call *list; /* in the order of their arrival */
	size_t count, capacity;
};

static void take_request(void *context, struct request_origin origin, json_t *request)
{
	struct standby_calls *calls = context;

	*ARRAY_PUSH(calls->list, calls->count, calls->capacity) =
		(struct standby_call){ origin, json_incref(request), NULL };
	loop_timer_start(calls->timer, 0);
}

static struct control_call *start(const struct control *control, const struct standby_call *call)
{
	struct control_peer peer = { .uid = (unsigned int)json_get_integer(call->request, "uid"),
				     .may_change = true,
				     .standby_guid = call->origin.port_guid };

	return control_call_of_json(control, peer, call->request);
}

static void release(struct standby_call *call)
{
	control_call_destroy(call->call);
	json_decref(call->request);
}

static void serve(void *context)
{
	struct standby_calls *calls = context;
	size_t kept = 0;

	for (struct standby_call *call = calls->list; call < calls->list + calls->count; call++) {
		if (!call->call)
			call->call = start(calls->control, call);
		if (!control_call_is_ready(call->call)) {
			calls->list[kept++] = *call;
			continue;
		}
		relay_reply(manager_replication(calls->control->manager), call->origin,
			    control_call_next(call->call));
		release(call);
	}
	calls->count = kept;
	if (kept)
		loop_timer_start(calls->timer, POLL_US);
}

struct standby_calls *standby_calls_create(const struct control *control)
{
	struct standby_calls *calls = xcalloc(1, sizeof(*calls));

	calls->control = control;
	calls->timer = loop_timer_create(control->loop, serve, calls);
	relay_set_taker(manager_replication(control->manager),
			(struct request_taker){ take_request, calls });
	return calls;
}

void standby_calls_destroy(struct standby_calls *calls)
{
	if (!calls)
		return;
	relay_set_taker(manager_replication(calls->control->manager), (struct request_taker){ 0 });
	for (size_t i = 0; i < calls->count; i++)
		release(&calls->list[i]);
	loop_timer_destroy(calls->timer);
	free(calls->list);
	free(calls);
}
