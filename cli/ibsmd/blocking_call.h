/* A call of base/detached_call.h whose end is reported on the daemon's loop. */
#ifndef CLI_IBSMD_BLOCKING_CALL_H
#define CLI_IBSMD_BLOCKING_CALL_H

#include "base/loop.h"

struct blocking_call;

struct blocking_work {
	/* On the call's thread. It may use only data, and what lasts as long as the process. */
	void (*run)(void *data);
	/* On the loop's thread, unless the call was abandoned. The handle is no longer valid. */
	void (*done)(void *context, void *data);
	/* Frees data at the end, on either thread. */
	void (*release)(void *data);
};

/* Needs a loop_event, and takes data over. NULL if no thread can be started. */
struct blocking_call *blocking_call_start(struct loop *loop, const struct blocking_work *work,
					  void *context, void *data);
/* Returns at once. NULL is allowed. */
void blocking_call_abandon(struct blocking_call *call);

#endif
