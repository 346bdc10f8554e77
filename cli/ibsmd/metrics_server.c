#include "cli/ibsmd/metrics_server.h"

#include <event2/buffer.h>

#include "base/alloc.h"
#include "cli/ibsmd/http_listener.h"
#include "cli/ibsmd/reply_slots.h"
#include "sm/control/metrics.h"

enum { MAX_HEADER_BYTES = 8192, CONNECTIONS_PER_SECOND = 200 };

struct metrics_server {
	const struct control *control;
	struct http_listener *listener;
	struct reply_slots *slots;
};

struct response {
	struct metrics_server *server;
	struct evhttp_request *request;
	struct scrape *scrape; /* NULL while it waits for a slot */
	struct reply_slot slot;
};

static void release_response(struct response *response)
{
	reply_slot_release(&response->slot);
	if (response->scrape)
		scrape_destroy(response->scrape);
	free(response);
}

static void on_closed(struct evhttp_connection *connection, void *context)
{
	struct response *response = context;

	/* When a connection fails, evhttp leaves its unfinished request to us. */
	if (!evhttp_request_get_connection(response->request))
		evhttp_send_reply_end(response->request);
	release_response(response);
}

/* Runs whenever the last piece has been sent. */
static void continue_response(struct evhttp_connection *connection, void *context)
{
	struct response *response = context;
	char *text;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	if (!stream)
		abort();

	bool has_piece = scrape_write_next(response->scrape, stream);
	fclose(stream);
	if (has_piece) {
		struct evbuffer *piece = evbuffer_new();

		evbuffer_add(piece, text, length);
		reply_slot_note_progress(&response->slot, length);
		evhttp_send_reply_chunk_with_cb(response->request, piece, continue_response,
						response);
		evbuffer_free(piece);
	} else {
		evhttp_connection_set_closecb(connection, NULL, NULL);
		evhttp_send_reply_end(response->request);
		release_response(response);
	}
	free(text);
}

static void start_response(void *context)
{
	struct response *response = context;

	response->scrape = scrape_create(response->server->control);
	evhttp_add_header(evhttp_request_get_output_headers(response->request), "Content-Type",
			  "text/plain; version=0.0.4; charset=utf-8");
	evhttp_send_reply_start(response->request, HTTP_OK, "OK");
	continue_response(evhttp_request_get_connection(response->request), response);
}

static void drop_response(void *context)
{
	struct response *response = context;
	struct evhttp_connection *connection = evhttp_request_get_connection(response->request);

	evhttp_connection_set_closecb(connection, NULL, NULL);
	evhttp_connection_free(connection);
	release_response(response);
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct metrics_server *server = context;
	struct response *response = xmalloc(sizeof(*response));

	*response = (struct response){
		.server = server,
		.request = request,
		.slot = { .slots = server->slots,
			  .granted = start_response,
			  .drop = drop_response,
			  .context = response },
	};
	evhttp_connection_set_closecb(evhttp_request_get_connection(request), on_closed, response);
	if (reply_slot_take(&response->slot))
		start_response(response);
}

int metrics_server_open(const struct control *control, const char *address,
			struct metrics_server **opened, struct error *error)
{
	struct http_listener_setup setup = { .loop = control->loop,
					     .option = "metrics_address",
					     .address = address,
					     .max_header_bytes = MAX_HEADER_BYTES,
					     .connections_per_second = CONNECTIONS_PER_SECOND };
	struct http_listener *listener;
	int result = http_listener_open(&setup, &listener, error);

	if (result)
		return result;

	struct metrics_server *server = xmalloc(sizeof(*server));
	*server = (struct metrics_server){ control, listener, reply_slots_create(control->loop) };
	evhttp_set_allowed_methods(http_listener_http(listener), EVHTTP_REQ_GET);
	evhttp_set_cb(http_listener_http(listener), "/metrics", on_request, server);
	*opened = server;
	return 0;
}

void metrics_server_close(struct metrics_server *server)
{
	if (!server)
		return;
	http_listener_close(server->listener);
	reply_slots_destroy(server->slots);
	free(server);
}
