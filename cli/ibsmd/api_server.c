#include "cli/ibsmd/api_server.h"

#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ibsmd/http_listener.h"
#include "sm/rest/rest.h"

/* The header limit is large because a DELETE lists its GUIDs in its path. */
enum { MAX_HEADER_BYTES = 64 << 10, CONNECTIONS_PER_SECOND = 1000 };

#define SAVE_POLL_US MILLISECONDS(1)

struct exchange {
	LIST_ENTRY(exchange) link;
	struct evhttp_request *request;
	struct rest_call *call;
};

struct api_server {
	const struct control *control;
	struct http_listener *listener;
	struct loop_timer *timer;
	LIST_HEAD(, exchange) waiting;
};

static int append_text(const char *text, size_t length, void *buffer)
{
	return evbuffer_add(buffer, text, length);
}

/* This also frees a request whose client has gone. */
static void end_exchange(struct exchange *exchange, enum rest_status status, const json_t *body)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(exchange->request);

	evhttp_add_header(headers, "Content-Type", "application/json");
	if (status == REST_UNAUTHORIZED)
		evhttp_add_header(headers, "WWW-Authenticate", "Basic realm=\"ibsm\"");
	if (body)
		json_dump_callback(body, append_text,
				   evhttp_request_get_output_buffer(exchange->request),
				   JSON_COMPACT | JSON_REAL_PRECISION(15));
	evhttp_send_reply(exchange->request, (int)status, NULL, NULL);
	LIST_REMOVE(exchange, link);
	rest_call_destroy(exchange->call);
	free(exchange);
}

static void reply_to_those_ready(void *context)
{
	struct api_server *server = context;

	for (struct exchange *exchange = LIST_FIRST(&server->waiting), *next; exchange;
	     exchange = next) {
		const json_t *body;
		enum rest_status status = rest_call_reply(exchange->call, &body);

		next = LIST_NEXT(exchange, link);
		if (status)
			end_exchange(exchange, status, body);
		else
			loop_timer_start_within(server->timer, SAVE_POLL_US);
	}
}

static enum rest_method method_of(const struct evhttp_request *request)
{
	enum evhttp_cmd_type command = evhttp_request_get_command(request);

	if (command == EVHTTP_REQ_POST)
		return REST_POST;
	if (command == EVHTTP_REQ_PUT)
		return REST_PUT;
	return command == EVHTTP_REQ_DELETE ? REST_DELETE : REST_GET;
}

static bool has_value(const struct evkeyvalq *query, const char *name, const char *wanted)
{
	const char *value = evhttp_find_header(query, name);

	return value && !strcasecmp(value, wanted);
}

static void read_query(const char *text, struct rest_request *request)
{
	struct evkeyvalq query;

	if (!text || evhttp_parse_query_str(text, &query))
		return;
	request->wants_guids = has_value(&query, "guids_data", "true");
	request->wants_qos = has_value(&query, "qos_conf", "true");
	request->wants_only_hosts = has_value(&query, "sys_type", "Computer");
	evhttp_clear_headers(&query);
}

static void on_request(struct evhttp_request *received, void *context)
{
	struct api_server *server = context;
	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(received);
	struct evbuffer *body = evhttp_request_get_input_buffer(received);
	const char *encoded = evhttp_uri_get_path(uri);
	size_t length = 0;
	char *path = evhttp_uridecode(encoded ? encoded : "", 0, &length);
	struct rest_request request = {
		.control = server->control,
		.method = method_of(received),
		/* Cut short at a NUL, a path that removes members would delete their partition. */
		.path = path && strlen(path) == length ? path : "",
		.authorization = evhttp_find_header(evhttp_request_get_input_headers(received),
						    "Authorization"),
		.body = (const char *)evbuffer_pullup(body, -1),
		.body_length = evbuffer_get_length(body),
		.wake = server->timer,
	};
	struct exchange *exchange = xmalloc(sizeof(*exchange));

	read_query(evhttp_uri_get_query(uri), &request);
	exchange->request = received;
	exchange->call = rest_call_create(server->control->manager, &request);
	LIST_INSERT_HEAD(&server->waiting, exchange, link);
	free(path);
	reply_to_those_ready(server);
}

int api_server_open(const struct control *control, const struct options *options,
		    struct api_server **opened, struct error *error)
{
	struct http_listener_setup setup = { .loop = control->loop,
					     .option = "api_address",
					     .address = options->api_address,
					     .certificate_file = options->api_certificate_file,
					     .key_file = options->api_key_file,
					     .max_header_bytes = MAX_HEADER_BYTES,
					     .max_body_bytes = REST_MAX_BODY_BYTES,
					     .connections_per_second = CONNECTIONS_PER_SECOND };
	struct http_listener *listener;
	int result = http_listener_open(&setup, &listener, error);

	if (result)
		return result;

	struct api_server *server = xmalloc(sizeof(*server));
	*server = (struct api_server){ .control = control,
				       .listener = listener,
				       .timer = loop_timer_create(control->loop,
								  reply_to_those_ready, server) };
	evhttp_set_allowed_methods(http_listener_http(listener), EVHTTP_REQ_GET | EVHTTP_REQ_POST |
									 EVHTTP_REQ_PUT |
									 EVHTTP_REQ_DELETE);
	evhttp_set_gencb(http_listener_http(listener), on_request, server);
	*opened = server;
	return 0;
}

bool api_server_renew(struct api_server *server, const struct options *before,
		      const struct options *options)
{
	if (!text_is_same(options->api_address, before->api_address) ||
	    !options->api_key_file != !before->api_key_file)
		return false;
	return !options->api_key_file ||
	       http_listener_renew_certificate(server->listener, options->api_certificate_file,
					       options->api_key_file);
}

void api_server_close(struct api_server *server)
{
	if (!server)
		return;
	for (struct exchange *exchange = LIST_FIRST(&server->waiting), *next; exchange;
	     exchange = next) {
		next = LIST_NEXT(exchange, link);
		end_exchange(exchange, REST_UNAVAILABLE, NULL);
	}
	http_listener_close(server->listener);
	loop_timer_destroy(server->timer);
	free(server);
}
