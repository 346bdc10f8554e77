/*
 * Work that may never return, such as opening a file on a hung NFS mount or asking LDAP for a
 * group. Each call has a thread of its own, which the caller can leave behind at any moment.
 */
#ifndef BASE_DETACHED_CALL_H
#define BASE_DETACHED_CALL_H

#include <stdbool.h>

struct detached_call;

struct detached_work {
	/* On the call's thread. It may use only data, and what lasts as long as the process. */
	void (*run)(void *data);
	/* Frees data, on either thread, once run has returned and the call was dropped. */
	void (*release)(void *data);
	void *data;
	/* Optional: follows run on its thread, unless the call was dropped. Must not block. */
	void (*returned)(void *context);
	void *context;
};

/* NULL if no thread can be started; data is then released. */
struct detached_call *detached_call_start(const struct detached_work *work);
/* Waits for run to return. False once it has used no processor time for patience_seconds. */
bool detached_call_wait(struct detached_call *call, unsigned int patience_seconds);
/* Ends the caller's interest in the call, and returns at once. NULL is allowed. */
void detached_call_drop(struct detached_call *call);

#endif
