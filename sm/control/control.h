/*
 * The control protocol, without its socket: one line of JSON in, lines of JSON out. A reply is
 * pulled line by line from one view, so that its length cannot hold up the loop. The protocol is
 * described in docs/control.md.
 */
#ifndef SM_CONTROL_CONTROL_H
#define SM_CONTROL_CONTROL_H

#include "base/json.h"
#include "protocol/limits.h"
#include "sm/manager.h"

/* What commands and metrics work on. */
struct control {
	struct loop *loop;
	struct manager *manager;
	struct events *events;
	struct journal *journal;
	struct perf *perf;
	uint64_t started_us;
	struct error service_failure; /* why a reloaded option is not in force; or empty */
	int (*reload)(void *context, const struct warnings *warnings, struct error *error);
	void *context;
};

struct control_peer {
	unsigned int uid;
	bool may_change;
};

struct control_call;

/* Carries out a request, which may be any bytes. */
struct control_call *control_call_create(const struct control *control, struct control_peer peer,
					 const char *request, size_t length);
/* The next line of the reply, as a new object. NULL after the result or the error. */
json_t *control_call_next(struct control_call *call);
/* NULL is allowed. */
void control_call_destroy(struct control_call *call);

/* A whole reply, for a request that is turned away unread. */
json_t *control_error_line(const char *code, const char *message);

#endif
