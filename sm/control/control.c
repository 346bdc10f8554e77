#include "sm/control/control.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "protocol/event_kinds.h"
#include "sm/control/request.h"
#include "sm/replication/replication.h"

/* How long a change waits for an election to end. Less than a client waits for a reply. */
#define ELECTION_PATIENCE_US SECONDS(5)

#define LIST_REQUEST(name) &name##_request,
static const struct control_request *const requests[] = { CONTROL_REQUESTS(LIST_REQUEST) };

json_t *control_error_line(const char *code, const char *message)
{
	return json_pack("{s{ssso}}", "error", "code", code, "message", json_text(message));
}

void control_fail(struct control_call *call, const char *code, const char *format, ...)
{
	struct error message;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message.text, sizeof(message.text), format, arguments);
	va_end(arguments);
	json_decref(call->failure);
	call->failure = control_error_line(code, message.text);
}

bool control_number(struct control_call *call, const char *name, uint64_t max, uint64_t *value)
{
	const json_t *given = json_object_get(call->arguments, name);
	uint64_t number = (uint64_t)json_integer_value(given);

	if (!given)
		return true;
	if ((json_is_integer(given) ? json_integer_value(given) >= 0 :
				      json_to_guid(given, &number)) &&
	    number <= max) {
		*value = number;
		return true;
	}
	control_fail(call, "bad_request", "\"%s\" must be a number from 0 to %" PRIu64, name, max);
	return false;
}

bool control_text(struct control_call *call, const char *name, const char **value)
{
	const json_t *given = json_object_get(call->arguments, name);

	if (json_is_string(given))
		*value = json_string_value(given);
	else if (given)
		control_fail(call, "bad_request", "\"%s\" must be a string", name);
	return !given || json_is_string(given);
}

bool control_reason(struct control_call *call, const char **reason)
{
	if (!control_text(call, "reason", reason))
		return false;
	if (!*reason || strlen(*reason) <= MAX_REASON_BYTES)
		return true;
	control_fail(call, "bad_request", "a reason may have at most %d bytes", MAX_REASON_BYTES);
	return false;
}

static const struct control_request *find_request(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		if (!strcmp(requests[i]->name, name))
			return requests[i];
	return NULL;
}

bool control_has_tenants(const struct control *control)
{
	return manager_config(control->manager)->partitions->count > 1;
}

static bool hides_tenants(const struct control_call *call)
{
	return !call->peer.may_change && control_has_tenants(call->control);
}

/* Takes over an event or a finding, and blanks its text and places if they would name a tenant. */
static json_t *without_tenants(json_t *entry)
{
	const struct event_kind *kind = event_kind_find(json_get_text(entry, "kind"));

	if (!kind || !kind->names_tenants)
		return entry;

	json_t *copy = json_copy(entry);

	json_put_text(copy, "text", "the details are shown only to root and control_group");
	json_put(copy, "at", json_null());
	json_put(copy, "peer", json_null());
	json_decref(entry);
	return copy;
}

static void hide_tenants_in_problems(json_t *result)
{
	json_t *problems = json_object_get(result, "problems");

	for (size_t i = 0; i < json_array_size(problems); i++)
		json_array_set_new(problems, i,
				   without_tenants(json_incref(json_array_get(problems, i))));
}

static bool is_master(const struct control_call *call)
{
	return manager_status(call->control->manager).state == SM_MASTER;
}

static bool awaits_election(const struct control_call *call)
{
	struct manager_status status = manager_status(call->control->manager);

	return status.state == SM_DISCOVERING && status.port_guid &&
	       loop_now_us(call->control->loop) < call->started_us + ELECTION_PATIENCE_US;
}

/*
 * Only a master gives a change a sequence number. With one, the store of a manager that is not
 * master could pass for the later one, and replace changes that the master has acknowledged.
 */
static void record_file_change(struct control_call *call, struct replication *replication)
{
	if (!is_master(call)) {
		replication_note_unnumbered_change(replication);
		return;
	}
	call->file_changes = replication_file_changes(replication);
	control_commit(call, NULL, call->request->name);
}

/* Returns whether the call is on its way to the master. None is passed on a second time. */
static bool relay(struct control_call *call, struct replication *replication)
{
	return call->request->is_relayed && !call->peer.standby_guid &&
	       relay_send(replication,
			  json_pack("{si ss sO* sI}", "version", CONTROL_VERSION, "command",
				    call->request->name, "arguments", call->arguments, "uid",
				    (json_int_t)call->peer.uid),
			  &call->relayed);
}

static void run_change(struct control_call *call)
{
	struct replication *replication = manager_replication(call->control->manager);
	struct error error;
	int result =
		awaits_election(call) ? -EAGAIN : replication_check_change(replication, &error);

	call->is_deferred = result == -EAGAIN;
	if (result == -EPERM && !relay(call, replication))
		control_fail(call, "refused", "%s", error.text);
	if (result)
		return;

	uint64_t file_changes = replication_file_changes(replication);

	call->request->run(call);
	if (call->ticket.sequence || json_get_flag(call->arguments, "dry_run"))
		return;
	/* A request that has changed nothing may repeat one whose change is still on its way. */
	if (replication_file_changes(replication) == file_changes)
		control_await_standbys(call);
	else
		record_file_change(call, replication);
}

/* A client that asks for a dry run, in whatever form, must never get the real change. */
static bool has_unusable_dry_run(const struct control_call *call)
{
	const json_t *given = json_object_get(call->arguments, "dry_run");

	return given && !json_is_false(given) && call->request->is_privileged &&
	       !(json_is_true(given) && call->request->has_dry_run);
}

static void carry_out(struct control_call *call, const json_t *line)
{
	const char *name = json_get_text(line, "command");
	const struct control_request *request = find_request(name);

	call->request = request;
	call->arguments = json_incref(json_object_get(line, "arguments"));
	if (!*name || (call->arguments && !json_is_object(call->arguments)))
		control_fail(call, "bad_request",
			     "a request is a JSON object with version, command and arguments");
	else if (json_get_integer(line, "version") != CONTROL_VERSION)
		control_fail(call, "bad_version", "this daemon speaks version %d", CONTROL_VERSION);
	else if (!request)
		control_fail(call, "unknown_command", "this daemon has no command \"%.64s\"", name);
	else if ((request->is_privileged && !call->peer.may_change) ||
		 (request->shows_tenants && hides_tenants(call)))
		control_fail(call, "not_permitted",
			     "%s needs root, the daemon's user, or a member of control_group",
			     name);
	else if (has_unusable_dry_run(call))
		control_fail(call, "bad_request", "%s %s", name,
			     request->has_dry_run ? "takes only true or false for \"dry_run\"" :
						    "has no dry run");
	else if (call->peer.standby_guid && !request->is_relayed)
		control_fail(call, "refused", "%s is not taken from a standby", name);
	else if (request->needs_view && !call->view)
		control_fail(call, "not_ready", "the daemon has not discovered the fabric yet");
	else if (request->changes_state)
		run_change(call);
	else if (request->run)
		request->run(call);
}

static char *author_of(struct control_peer peer)
{
	if (peer.token_name)
		return xasprintf("token %s", peer.token_name);
	if (peer.standby_guid)
		return xasprintf("uid %u at 0x%016" PRIx64, peer.uid, peer.standby_guid);
	return xasprintf("uid %u", peer.uid);
}

struct control_call *control_call_of_json(const struct control *control, struct control_peer peer,
					  const json_t *request)
{
	const struct view *view = manager_view(control->manager);
	struct control_call *call = xmalloc(sizeof(*call));

	*call = (struct control_call){
		.control = control,
		.peer = peer,
		.author = author_of(peer),
		.started_us = loop_now_us(control->loop),
		.view = view ? view_ref(view) : NULL,
		.result = json_object(),
		.items = json_array(),
	};
	carry_out(call, request);
	return call;
}

struct control_call *control_call_create(const struct control *control, struct control_peer peer,
					 const char *request, size_t length)
{
	json_t *line = json_loadb(request, length, JSON_REJECT_DUPLICATES, NULL);
	struct control_call *call = control_call_of_json(control, peer, line);

	json_decref(line);
	return call;
}

/*
 * A change of a state file, such as a drain, stays in force if the log of changes cannot be
 * written, and its request reports for itself whether the file was saved. The standbys still get
 * the file, but no sequence number tells when.
 */
static bool finish_file_change(struct control_call *call)
{
	struct replication *replication = manager_replication(call->control->manager);
	bool is_unnumbered = call->ticket.result == -EIO;

	if (!call->file_changes)
		return true;
	if (is_unnumbered && !is_master(call))
		control_fail(call, "refused",
			     "this manager could not store the change, and is no longer master; "
			     "repeat it at the new master");
	if (!replication_has_delivered(replication, call->file_changes))
		return false;
	if (is_unnumbered)
		replication_note_unnumbered_change(replication);
	return true;
}

/* Makes the master's reply the call's own, once it is there. */
static bool finish_relayed(struct control_call *call)
{
	json_t *reply = call->relayed.reply;

	if (call->relayed.is_waiting)
		return false;
	if (json_object_get(reply, "error"))
		call->failure = json_incref(reply);
	else if (json_object_update(call->result, json_object_get(reply, "result")))
		control_fail(call, "refused",
			     "contact with the master was lost, and it may not have made the "
			     "change; try again");
	return true;
}

static bool advance(struct control_call *call)
{
	const struct view *view = manager_view(call->control->manager);

	if (call->is_deferred && view) {
		view_unref(call->view);
		call->view = view_ref(view);
	}
	if (call->is_deferred)
		run_change(call);
	if (call->failure || call->is_deferred)
		return call->failure;
	if (call->relayed.id)
		return finish_relayed(call);
	call->is_finished =
		call->is_finished || !call->request->finish || call->request->finish(call);
	if (call->is_finished && call->ticket.result == -EAGAIN)
		control_fail(call, "refused", "%s", call->ticket.error.text);
	return call->failure || (call->is_finished && call->ticket.result != -EINPROGRESS &&
				 finish_file_change(call));
}

bool control_call_is_ready(struct control_call *call)
{
	if (!advance(call))
		return false;
	call->ticket.wake = NULL;
	return true;
}

void control_call_wake(struct control_call *call, struct loop_timer *timer)
{
	call->ticket.wake = timer;
}

static json_t *next_item(struct control_call *call)
{
	if (call->request->next_item)
		return call->request->next_item(call);
	return json_incref(json_array_get(call->items, call->cursor++));
}

json_t *control_call_next(struct control_call *call)
{
	free(call->bytes);
	call->bytes = NULL;
	call->byte_count = 0;
	if (!call->result)
		return NULL;

	json_t *item = call->failure ? NULL : next_item(call);
	if (item && call->bytes)
		return json_pack("{sosI}", "item", item, "bytes", (json_int_t)call->byte_count);
	if (item)
		return json_pack("{so}", "item",
				 hides_tenants(call) ? without_tenants(item) : item);
	if (!call->failure && hides_tenants(call))
		hide_tenants_in_problems(call->result);

	json_t *last = call->failure ? json_incref(call->failure) :
				       json_pack("{sO}", "result", call->result);
	json_decref(call->result);
	call->result = NULL;
	return last;
}

const uint8_t *control_call_bytes(const struct control_call *call, size_t *count)
{
	*count = call->byte_count;
	return call->bytes;
}

void control_call_destroy(struct control_call *call)
{
	if (!call)
		return;
	change_ticket_drop(&call->ticket);
	relayed_request_clear(&call->relayed);
	view_unref(call->view);
	json_decref(call->arguments);
	json_decref(call->result);
	json_decref(call->items);
	json_decref(call->failure);
	if (call->clear_state)
		call->clear_state(call->state);
	free(call->author);
	free(call->state);
	free(call->bytes);
	free(call);
}
