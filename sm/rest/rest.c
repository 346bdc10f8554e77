/* Checks a request's token, and finds its handler. */
#include <errno.h>
#include <sodium.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "sm/control/status.h"
#include "sm/replication/replication.h"
#include "sm/rest/call.h"
#include "sm/store/api_tokens.h"

enum { MAX_SEGMENTS = 5, MAX_CREDENTIAL_BYTES = 256 };

/* Paths below /ufmRest. A * stands for any segment, and the first route that fits is taken. */
static const struct rest_route {
	enum rest_method method;
	const char *segments[MAX_SEGMENTS];
	void (*handle)(struct rest_call *call);
} routes[] = {
	{ REST_GET, { "app", "ufm_version" }, rest_get_version },
	{ REST_GET, { "app", "smconf" }, rest_get_keys },
	{ REST_GET, { "resources", "ports" }, rest_get_ports },
	{ REST_GET, { "resources", "vports" }, rest_get_vports },
	{ REST_GET, { "resources", "pkeys" }, rest_get_partitions },
	{ REST_GET, { "resources", "pkeys", "*" }, rest_get_partition },
	{ REST_POST, { "resources", "pkeys" }, rest_add_members },
	{ REST_POST, { "resources", "pkeys", "add" }, rest_create_partition },
	{ REST_POST, { "actions", "remove_guids_from_pkey" }, rest_remove_members_in_body },
	{ REST_PUT, { "resources", "pkeys" }, rest_replace_members },
	{ REST_PUT, { "resources", "pkeys", "qos_conf" }, rest_set_qos },
	{ REST_DELETE, { "resources", "pkeys", "*" }, rest_delete_partition },
	{ REST_DELETE, { "resources", "pkeys", "*", "guids", "*" }, rest_remove_members_in_path },
	{ REST_GET, { "resources", "jobs" }, rest_get_jobs },
	{ REST_GET, { "resources", "jobs", "*" }, rest_get_job },
	{ REST_GET, { "resources", "ended_jobs" }, rest_get_ended_jobs },
	{ REST_POST, { "resources", "jobs" }, rest_add_job },
	{ REST_DELETE, { "resources", "jobs", "*" }, rest_remove_job },
};

static const char *user_of_password(json_t *tables, const char *encoded)
{
	char text[MAX_CREDENTIAL_BYTES + 1] = "";

	if (sodium_base642bin((unsigned char *)text, MAX_CREDENTIAL_BYTES, encoded, strlen(encoded),
			      NULL, NULL, NULL, sodium_base64_VARIANT_ORIGINAL))
		return NULL;

	char *password = text;
	const char *name = strsep(&password, ":");
	const char *owner = password ? api_token_find(tables, password) : NULL;

	return owner && !strcmp(owner, name) ? owner : NULL;
}

/* UFM's clients send "Basic" with a bare token, too. */
static const char *identify(json_t *tables, const char *header)
{
	if (!header || (strncasecmp(header, "Basic ", strlen("Basic ")) != 0 &&
			strncasecmp(header, "Bearer ", strlen("Bearer ")) != 0))
		return NULL;

	const char *credentials = strrchr(header, ' ') + 1;
	const char *user = api_token_find(tables, credentials);

	return user ? user : user_of_password(tables, credentials);
}

static bool fits(const struct rest_route *route, char *const *segments, const char **values)
{
	for (size_t i = 0; i < MAX_SEGMENTS; i++) {
		const char *wanted = route->segments[i];

		if (!wanted || !segments[i])
			return !wanted && !segments[i];
		if (!strcmp(wanted, "*"))
			*values++ = segments[i];
		else if (strcmp(wanted, segments[i]) != 0)
			return false;
	}
	return !segments[MAX_SEGMENTS];
}

/* Cuts path up. NULL after a failure. */
static const struct rest_route *find_route(struct rest_call *call, char *path)
{
	char *rest, *segments[MAX_SEGMENTS + 1];
	const char *base = strtok_r(path, "/", &rest);
	bool has_base = base && (!strcmp(base, "ufmRest") || !strcmp(base, "ufmRestV3"));
	bool path_exists = false;

	for (size_t i = 0; i < ARRAY_SIZE(segments); i++)
		segments[i] = strtok_r(NULL, "/", &rest);
	for (size_t i = 0; has_base && i < ARRAY_SIZE(routes); i++) {
		if (!fits(&routes[i], segments, call->path_values))
			continue;
		if (routes[i].method == call->request->method)
			return &routes[i];
		path_exists = true;
	}
	if (path_exists)
		rest_fail(call, REST_BAD_METHOD, "this path does not take that method");
	else
		rest_fail(call, REST_NOT_FOUND, "there is no such path");
	return NULL;
}

static bool is_master(struct rest_call *call)
{
	struct manager_status status = manager_status(call->manager);
	const struct view *view = manager_view(call->manager);

	if (status.state == SM_MASTER)
		return true;
	rest_fail(call, REST_UNAVAILABLE, "this manager is not the master");
	json_put(call->reply, "master", status_describe_manager(view, status.master_guid));
	return false;
}

static bool may_proceed(struct rest_call *call)
{
	struct error error;

	return call->request->method == REST_GET ||
	       !replication_check_change(manager_replication(call->manager), &error) ||
	       rest_fail(call, REST_UNAVAILABLE, "%s", error.text);
}

static bool read_body(struct rest_call *call)
{
	const struct rest_request *request = call->request;

	if (request->method != REST_POST && request->method != REST_PUT)
		return true;
	call->fields =
		json_loadb(request->body, request->body_length, JSON_REJECT_DUPLICATES, NULL);
	if (!json_is_object(call->fields))
		return rest_fail(call, REST_BAD_REQUEST, "the body must be a JSON object");

	const json_t *dry_run = json_object_get(call->fields, "dry_run");

	return !dry_run || json_is_false(dry_run) ||
	       rest_fail(call, REST_BAD_REQUEST, "this API has no dry run");
}

struct rest_call *rest_call_create(struct manager *manager, const struct rest_request *request)
{
	struct rest_call *call = xmalloc(sizeof(*call));

	*call = (struct rest_call){
		.manager = manager,
		.request = request,
		.user = identify(table_store_saved(manager_tables(manager)),
				 request->authorization),
		.status = REST_OK,
		.ticket.wake = request->wake,
	};
	if (!call->user) {
		rest_fail(call, REST_UNAUTHORIZED, "this needs a token from \"ibsmctl api-token\"");
		return call;
	}

	char *path = xstrdup(request->path);
	const struct rest_route *route = find_route(call, path);

	if (route && is_master(call) && may_proceed(call) && read_body(call))
		route->handle(call);
	json_decref(call->fields);
	free(path);
	return call;
}

enum rest_status rest_call_reply(struct rest_call *call, const json_t **body)
{
	if (call->control_call && !rest_finish_control_call(call))
		return 0;
	if (call->ticket.result == -EINPROGRESS)
		return 0;
	if (call->ticket.result)
		rest_fail(call, REST_UNAVAILABLE, "%s", call->ticket.error.text);
	if (!call->reply)
		call->reply = json_object();
	*body = call->reply;
	return call->status;
}

void rest_call_destroy(struct rest_call *call)
{
	change_ticket_drop(&call->ticket);
	control_call_destroy(call->control_call);
	json_decref(call->reply);
	free(call);
}
