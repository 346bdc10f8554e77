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

struct reload_outcome {
	int result;
	struct error error;
	json_t *warnings; /* an array of texts */
	uint64_t rounds;  /* that had ended when the manager was given the files */
};

/* What commands and metrics work on. */
struct control {
	struct loop *loop;
	struct manager *manager;
	struct events *events;
	struct journal *journal;
	struct perf *perf;
	struct health *health;
	struct acknowledgements *acknowledgements;
	struct job_store *jobs;
	struct job_events *job_events;
	struct job_following *job_following;
	uint64_t started_us;
	/* Has the files read in the background, and gives that reload a number. */
	uint64_t (*start_reload)(void *context, enum reload_kind kind);
	/* NULL until that reload, or a later one, has ended. */
	const struct reload_outcome *(*reload_outcome)(void *context, uint64_t number);
	void *context;
};

/*
 * Whether there is any partition besides the default one. If so, only privileged peers may see who
 * is in which.
 */
bool control_has_tenants(const struct control *control);

struct control_peer {
	unsigned int uid;
	bool may_change;
	const char *token_name; /* in place of uid, for a call of the REST API */
	uint64_t standby_guid;	/* of the standby that has passed the request on, or 0 */
};

struct control_call;

/* Carries out a request, which may be any bytes. */
struct control_call *control_call_create(const struct control *control, struct control_peer peer,
					 const char *request, size_t length);
/* The same for a request that has been parsed. It is borrowed, and may be NULL. */
struct control_call *control_call_of_json(const struct control *control, struct control_peer peer,
					  const json_t *request);
/* False while the request's work goes on in the background. Ask again a little later. */
bool control_call_is_ready(struct control_call *call);
/* Has timer started when the call's change is stored, so that the caller need not poll. */
void control_call_wake(struct control_call *call, struct loop_timer *timer);
/* The next line of the reply, as a new object. NULL after the result or the error. */
json_t *control_call_next(struct control_call *call);
/* The raw bytes that follow that line, or NULL. They last until the next line is made. */
const uint8_t *control_call_bytes(const struct control_call *call, size_t *count);
/* NULL is allowed. */
void control_call_destroy(struct control_call *call);

/* A whole reply, for a request that is turned away unread. */
json_t *control_error_line(const char *code, const char *message);

#endif
