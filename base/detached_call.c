#include "base/detached_call.h"

#include <time.h>

#include "base/alloc.h"
#include "base/thread.h"

/* Freed by the caller or by the thread, whichever lets go of it last. */
struct detached_call {
	struct detached_work work;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool has_returned, is_dropped;
};

static void destroy(struct detached_call *call)
{
	call->work.release(call->work.data);
	pthread_cond_destroy(&call->changed);
	pthread_mutex_destroy(&call->lock);
	free(call);
}

static void *run_thread(void *context)
{
	struct detached_call *call = context;

	call->work.run(call->work.data);
	pthread_mutex_lock(&call->lock);
	bool is_dropped = call->is_dropped;

	call->has_returned = true;
	if (!is_dropped && call->work.returned)
		call->work.returned(call->work.context);
	pthread_cond_signal(&call->changed);
	pthread_mutex_unlock(&call->lock);
	if (is_dropped)
		destroy(call);
	return NULL;
}

struct detached_call *detached_call_start(const struct detached_work *work)
{
	struct detached_call *call = xmalloc(sizeof(*call));

	*call = (struct detached_call){ .work = *work,
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER };
	if (thread_start(&call->thread, run_thread, call)) {
		destroy(call);
		return NULL;
	}
	pthread_detach(call->thread);
	return call;
}

static struct timespec processor_time(pthread_t thread)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (!pthread_getcpuclockid(thread, &clock))
		clock_gettime(clock, &used);
	return used;
}

bool detached_call_wait(struct detached_call *call, unsigned int patience_seconds)
{
	struct timespec before = { 0 };

	pthread_mutex_lock(&call->lock);
	/* Until has_returned is set, the thread exists and its clock can be read. */
	for (unsigned int idle_seconds = 0;
	     !call->has_returned && idle_seconds < patience_seconds;) {
		struct timespec deadline;

		clock_gettime(CLOCK_MONOTONIC, &deadline);
		deadline.tv_sec++;
		if (!pthread_cond_clockwait(&call->changed, &call->lock, CLOCK_MONOTONIC,
					    &deadline) ||
		    call->has_returned)
			continue;

		struct timespec after = processor_time(call->thread);
		bool was_idle = after.tv_sec == before.tv_sec && after.tv_nsec == before.tv_nsec;

		idle_seconds = was_idle ? idle_seconds + 1 : 0;
		before = after;
	}

	bool has_returned = call->has_returned;

	pthread_mutex_unlock(&call->lock);
	return has_returned;
}

void detached_call_drop(struct detached_call *call)
{
	if (!call)
		return;
	pthread_mutex_lock(&call->lock);
	bool has_returned = call->has_returned;

	call->is_dropped = true;
	pthread_mutex_unlock(&call->lock);
	if (has_returned)
		destroy(call);
}
