#include "cli/ibsmd/blocking_call.h"

#include <event2/event.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/loop_event.h"
#include "base/thread.h"

/* Freed by the loop or by the thread, whichever lets go of it last. */
struct blocking_call {
	const struct blocking_work *work;
	void *context, *data;
	pthread_mutex_t lock;
	struct event *finished; /* NULL once the loop has let go */
	bool has_returned;
};

static void destroy(struct blocking_call *call)
{
	call->work->release(call->data);
	pthread_mutex_destroy(&call->lock);
	free(call);
}

static void *run_thread(void *context)
{
	struct blocking_call *call = context;

	call->work->run(call->data);
	pthread_mutex_lock(&call->lock);
	bool is_abandoned = !call->finished;

	call->has_returned = true;
	if (!is_abandoned)
		event_active(call->finished, 0, 0);
	pthread_mutex_unlock(&call->lock);
	if (is_abandoned)
		destroy(call);
	return NULL;
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
	struct blocking_call *call = context;

	call->work->done(call->context, call->data);
	blocking_call_abandon(call);
}

int blocking_thread_start(void *(*run)(void *context), void *context)
{
	pthread_t thread;
	int code = thread_start(&thread, run, context);

	if (!code)
		pthread_detach(thread);
	return code;
}

struct blocking_call *blocking_call_start(struct loop *loop, const struct blocking_work *work,
					  void *context, void *data)
{
	struct blocking_call *call = xmalloc(sizeof(*call));

	*call = (struct blocking_call){
		.work = work,
		.context = context,
		.data = data,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.finished = event_new(loop_event_base(loop), -1, 0, on_finished, call),
	};
	if (!blocking_thread_start(run_thread, call))
		return call;
	event_free(call->finished);
	destroy(call);
	return NULL;
}

void blocking_call_abandon(struct blocking_call *call)
{
	if (!call)
		return;
	pthread_mutex_lock(&call->lock);
	bool has_returned = call->has_returned;

	event_free(call->finished);
	call->finished = NULL;
	pthread_mutex_unlock(&call->lock);
	if (has_returned)
		destroy(call);
}
