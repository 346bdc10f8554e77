/* The calls about jobs. Each is carried out as the control request of the same meaning. */
#include <string.h>

#include "base/alloc.h"
#include "sm/control/control.h"
#include "sm/rest/call.h"

/* Takes over arguments. refusal is the status for a request that the daemon turns down. */
static void start(struct rest_call *call, const char *command, json_t *arguments,
		  enum rest_status refusal)
{
	if (!call->request->control) {
		json_decref(arguments);
		rest_fail(call, REST_NOT_FOUND, "there is no such path");
		return;
	}

	json_t *request = json_pack("{si ss so}", "version", CONTROL_VERSION, "command", command,
				    "arguments", arguments);
	struct control_peer peer = { .may_change = true, .token_name = call->user };

	call->refusal = refusal;
	call->control_call = control_call_of_json(call->request->control, peer, request);
	control_call_wake(call->control_call, call->request->wake);
	json_decref(request);
}

static json_t *name_in_path(const struct rest_call *call)
{
	return json_pack("{so}", "name", json_text(call->path_values[0]));
}

void rest_get_jobs(struct rest_call *call)
{
	start(call, "jobs", json_object(), REST_BAD_REQUEST);
}

void rest_get_ended_jobs(struct rest_call *call)
{
	start(call, "jobs", json_pack("{sb}", "ended", true), REST_BAD_REQUEST);
}

void rest_get_job(struct rest_call *call)
{
	start(call, "job_show", name_in_path(call), REST_NOT_FOUND);
}

void rest_add_job(struct rest_call *call)
{
	start(call, "job_add", json_incref(call->fields), REST_BAD_REQUEST);
}

void rest_remove_job(struct rest_call *call)
{
	start(call, "job_remove", name_in_path(call), REST_NOT_FOUND);
}

static void take_error(struct rest_call *call, const json_t *error)
{
	/* A change is refused, too, if the manager has lost its role meanwhile. */
	const char *code = manager_status(call->manager).state == SM_MASTER ?
				   json_get_text(error, "code") :
				   "";

	rest_fail(call,
		  !strcmp(code, "bad_request") ? REST_BAD_REQUEST :
		  !strcmp(code, "refused")     ? call->refusal :
						 REST_UNAVAILABLE,
		  "%s", json_get_text(error, "message"));
}

bool rest_finish_control_call(struct rest_call *call)
{
	if (!control_call_is_ready(call->control_call))
		return false;

	json_t *items = json_array(), *line;

	while ((line = control_call_next(call->control_call))) {
		json_t *result = json_object_get(line, "result");

		if (json_object_get(line, "item"))
			json_array_append(items, json_object_get(line, "item"));
		else if (!result)
			take_error(call, json_object_get(line, "error"));
		else
			call->reply = json_incref(json_object_size(result) ? result : items);
		json_decref(line);
	}
	if (json_is_false(json_object_get(call->reply, "routed")))
		call->status = REST_ACCEPTED;
	json_decref(items);
	control_call_destroy(call->control_call);
	call->control_call = NULL;
	return true;
}
