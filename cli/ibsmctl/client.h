/* Calls to the daemon. Names in a reply have been through the --node-name-map, if one is given. */
#ifndef CLI_IBSMCTL_CLIENT_H
#define CLI_IBSMCTL_CLIENT_H

#include "base/error.h"
#include "base/json.h"
#include "cli/common/command.h"

struct reply {
	/* Optional: takes each item as it comes, in place of items. False if it makes no sense. */
	bool (*take_item)(void *context, const json_t *item);
	/* The same for a reply whose items are followed by raw bytes. */
	bool (*take_packed)(void *context, const json_t *item, const void *bytes, size_t size);
	void *context;

	json_t *items, *result;
	struct error error; /* after a failure */
};

/*
 * Sends one request. Takes over arguments, which may be NULL. reply starts zeroed, except for its
 * callbacks and context, and holds nothing to release after a failure. -EPERM: this user is not
 * permitted. -ECANCELED: the daemon refused.
 */
int client_try(const struct invocation *call, const char *command, json_t *arguments,
	       struct reply *reply);
/* The same, but a failure is printed, and gives the exit status. */
int client_call(const struct invocation *call, const char *command, json_t *arguments,
		struct reply *reply);
void reply_clear(struct reply *reply);

/* --no-wait and --timeout, for a command that calls client_wait(). */
extern const struct command_option wait_options[];

/*
 * Repeats a command until is_done() accepts its reply, which it leaves in reply. Like
 * client_call(), and gives EXIT_UNSOUND when the time is up. activity is shown as progress.
 */
int client_wait(const struct invocation *call, const char *command, const char *activity,
		bool (*is_done)(const struct reply *reply, const void *goal), const void *goal,
		struct reply *reply);
/*
 * Waits for the round that a change has started. reply has the change's reply, and gets the status.
 */
int client_wait_for_round(const struct invocation *call, const char *activity, struct reply *reply);
/*
 * Like client_try() for "status", but gives the daemon a few seconds to check what has just
 * changed. Its findings and its history are then as new as its view.
 */
int client_checked_status(const struct invocation *call, struct reply *reply);
/*
 * Has the daemon read the port counters now, and waits. Returns an exit status or, without printing
 * anything, -EPERM if this user is not permitted.
 */
int client_read_counters(const struct invocation *call);

#endif
