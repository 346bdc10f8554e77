/*
 * Reading that may hang, as on a dead NFS mount, for a caller that must not hang with it. The work
 * runs on a thread of its own, and the caller waits only for as long as that thread keeps running.
 */
#ifndef BASE_WATCHED_CALL_H
#define BASE_WATCHED_CALL_H

#include <stdbool.h>

/*
 * Returns true when run has ended, and data is the caller's again. Returns false if the thread has
 * used no processor time for patience_seconds; then discard is called on data, at once or if run
 * ever ends. So run may use only data, and what lasts as long as the process.
 */
bool watched_call(void (*run)(void *data), void (*discard)(void *data), void *data,
		  unsigned int patience_seconds);

#endif
