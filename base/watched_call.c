#include "base/watched_call.h"

#include <stdatomic.h>
#include <time.h>

#include "base/alloc.h"
#include "base/thread.h"

/* A file that stays hung must not cost one more thread for each attempt. */
enum { MAX_ABANDONED = 16 };

enum call_state { CALL_RUNS, CALL_ENDED, CALL_ABANDONED };

struct call {
	void (*run)(void *data);
	void (*discard)(void *data);
	void *data;
	atomic_int state;
};

static atomic_uint abandoned_count;

static void *run_call(void *context)
{
	struct call *call = context;

	call->run(call->data);
	if (atomic_exchange(&call->state, CALL_ENDED) == CALL_ABANDONED) {
		call->discard(call->data);
		free(call);
		abandoned_count--;
	}
	return NULL;
}

static struct timespec processor_time(pthread_t thread)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (!pthread_getcpuclockid(thread, &clock))
		clock_gettime(clock, &used);
	return used;
}

/* Waits for the thread to end. False once it has used no processor time for patience_seconds. */
static bool joins_while_it_runs(pthread_t thread, unsigned int patience_seconds)
{
	struct timespec used = { 0 };

	for (unsigned int idle_seconds = 0; idle_seconds < patience_seconds;) {
		struct timespec deadline, before = used;

		clock_gettime(CLOCK_MONOTONIC, &deadline);
		deadline.tv_sec++;
		if (!pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline))
			return true;
		used = processor_time(thread);
		if (used.tv_sec == before.tv_sec && used.tv_nsec == before.tv_nsec)
			idle_seconds++;
		else
			idle_seconds = 0;
	}
	return false;
}

bool watched_call(void (*run)(void *data), void (*discard)(void *data), void *data,
		  unsigned int patience_seconds)
{
	struct call *call = xmalloc(sizeof(*call));
	pthread_t thread;

	*call = (struct call){ run, discard, data, CALL_RUNS };
	if (abandoned_count >= MAX_ABANDONED || thread_start(&thread, run_call, call)) {
		discard(data);
		free(call);
		return false;
	}
	if (!joins_while_it_runs(thread, patience_seconds)) {
		abandoned_count++;
		if (atomic_exchange(&call->state, CALL_ABANDONED) == CALL_RUNS) {
			pthread_detach(thread);
			return false;
		}
		abandoned_count--;
		pthread_join(thread, NULL);
	}
	free(call);
	return true;
}
