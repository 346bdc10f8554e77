/*
 * Work that may never return, such as opening a file on a hung NFS mount or asking LDAP for a
 * group. Each call has a thread of its own, so that it holds up neither the loop, nor other calls,
 * nor the daemon's exit.
 */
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

/* Starts a thread that takes no signals and that nobody waits for. Returns 0 or an errno. */
int blocking_thread_start(void *(*run)(void *context), void *context);

#endif
