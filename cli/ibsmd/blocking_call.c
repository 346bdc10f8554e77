#include "cli/ibsmd/blocking_call.h"

#include <event2/event.h>

#include "base/alloc.h"
#include "base/detached_call.h"
#include "base/loop_event.h"

struct blocking_call {
	const struct blocking_work *work;
	void *context, *data;
	struct event *finished;
	struct detached_call *detached;
};

static void wake_loop(void *finished)
{
	event_active(finished, 0, 0);
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
	struct blocking_call *call = context;

	call->work->done(call->context, call->data);
	blocking_call_abandon(call);
}

struct blocking_call *blocking_call_start(struct loop *loop, const struct blocking_work *work,
					  void *context, void *data)
{
	struct blocking_call *call = xmalloc(sizeof(*call));

	*call = (struct blocking_call){ .work = work, .context = context, .data = data };
	call->finished = event_new(loop_event_base(loop), -1, 0, on_finished, call);
	call->detached = detached_call_start(&(struct detached_work){
		work->run, work->release, data, wake_loop, call->finished });
	if (call->detached)
		return call;
	blocking_call_abandon(call);
	return NULL;
}

void blocking_call_abandon(struct blocking_call *call)
{
	if (!call)
		return;
	detached_call_drop(call->detached);
	event_free(call->finished);
	free(call);
}
