/* What a request of the control protocol is. A new one is a definition and a line in the list. */
#ifndef SM_CONTROL_REQUEST_H
#define SM_CONTROL_REQUEST_H

#include "sm/control/control.h"
#include "sm/replication/relay.h"

struct control_call {
	const struct control *control;
	struct control_peer peer;
	char *author;		 /* the peer, as the log of changes names it */
	const struct view *view; /* held for the whole reply; NULL before discovery */
	json_t *arguments;

	json_t *result; /* an object to fill, which is sent last */
	json_t *items;	/* an array to fill, unless the items are many: see next_item */
	void *state;	/* for next_item; freed with the call */
	size_t cursor;	/* likewise; starts at 0 */
	void (*clear_state)(void *state); /* optional: before it is freed */

	/* Allocated by next_item, if raw bytes are to follow its item. */
	uint8_t *bytes;
	size_t byte_count;

	const struct control_request *request;
	json_t *failure;
	struct change_ticket ticket; /* the reply waits for it */
	uint64_t file_changes; /* and for the standbys to have these: replication_file_changes() */
	struct relayed_request relayed;
	uint64_t started_us;
	bool is_deferred, is_finished;
};

struct control_request {
	const char *name;
	bool is_privileged, needs_view;
	bool shows_tenants; /* privileged once there is a partition besides the default one */
	/*
	 * It may change state that standbys copy. So it is refused on such a standby, it waits
	 * while the master cannot take changes, and its reply waits until the live standbys have
	 * them.
	 */
	bool changes_state;
	/* With changes_state: a standby passes it to its master. The reply may have no items. */
	bool is_relayed;
	bool has_dry_run;
	/* Optional: checks the arguments, acts, and fills the result or calls control_fail(). */
	void (*run)(struct control_call *call);
	/* Optional, if run only starts the work: false until it has ended, then the same as run. */
	bool (*finish)(struct control_call *call);
	/* Optional: makes one item each time the client has room, and then NULL. */
	json_t *(*next_item)(struct control_call *call);
};

/* REQUEST(x) stands for "const struct control_request x_request". */
/* clang-format off */
#define CONTROL_REQUESTS(REQUEST) \
	REQUEST(status) \
	REQUEST(findings) \
	REQUEST(fabric) \
	REQUEST(history) \
	REQUEST(managers) \
	REQUEST(groups) \
	REQUEST(vports) \
	REQUEST(partitions) \
	REQUEST(partition_create) \
	REQUEST(partition_add) \
	REQUEST(partition_remove) \
	REQUEST(partition_delete) \
	REQUEST(partition_log) \
	REQUEST(api_token_create) \
	REQUEST(api_token_delete) \
	REQUEST(api_tokens) \
	REQUEST(isolation) \
	REQUEST(unapplied_ports) \
	REQUEST(path) \
	REQUEST(events) \
	REQUEST(counters) \
	REQUEST(drains) \
	REQUEST(jobs) \
	REQUEST(job_show) \
	REQUEST(job_add) \
	REQUEST(job_remove) \
	REQUEST(options) \
	REQUEST(reload) \
	REQUEST(sweep) \
	REQUEST(rebalance) \
	REQUEST(handover) \
	REQUEST(drain) \
	REQUEST(undrain) \
	REQUEST(disable) \
	REQUEST(enable) \
	REQUEST(disabled_ports) \
	REQUEST(acknowledge) \
	REQUEST(unacknowledge) \
	REQUEST(acknowledgements) \
	REQUEST(read_counters)
/* clang-format on */

#define DECLARE_REQUEST(name) extern const struct control_request name##_request;
CONTROL_REQUESTS(DECLARE_REQUEST)

/* As next_item, for a request whose items are a view. */
json_t *control_next_view_item(struct control_call *call, const struct view *view);

/* Makes the reply an error. code is one of those in docs/control.md. */
void control_fail(struct control_call *call, const char *code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Puts "rounds" in the result. The change is done once status shows more rounds, and is settled. */
void control_put_rounds(struct control_call *call);

/* Fails the call, and gives false, unless this manager is master. */
bool control_needs_master(struct control_call *call);
/*
 * Starts a change of the store, in the peer's name. The request's finish hook has to call
 * control_finish_commit(), which is false until the change has ended.
 */
void control_commit(struct control_call *call, json_t *edits, const char *summary);
bool control_finish_commit(struct control_call *call);
/* Makes the reply wait until the live standbys have all that has been changed here so far. */
void control_await_standbys(struct control_call *call);

/*
 * Arguments. One that is absent leaves value alone; one of the wrong form fails the call, and
 * gives false. What may not fit a JSON number, such as a GUID, may be a string.
 */
bool control_number(struct control_call *call, const char *name, uint64_t max, uint64_t *value);
bool control_text(struct control_call *call, const char *name, const char **value);
/* The operator's "reason", which must be short enough to be stored. */
bool control_reason(struct control_call *call, const char **reason);

#endif
