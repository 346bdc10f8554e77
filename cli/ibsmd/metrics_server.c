#include "cli/ibsmd/metrics_server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <string.h>

#include "base/alloc.h"
#include "base/loop_event.h"
#include "cli/ibsmd/reply_slots.h"
#include "conf/listen_address.h"
#include "sm/control/metrics.h"

enum {
	MAX_HEADER_BYTES = 8192,
	SILENCE_SECONDS = 10,
	/*
	 * evhttp cannot limit its connections. With the timeout, a limit on their rate keeps silent
	 * ones from using up the descriptors that saving state needs.
	 */
	CONNECTIONS_PER_SECOND = 20,
};

struct metrics_server {
	const struct control *control;
	struct evhttp *http;
	struct evconnlistener *listener;
	struct loop_timer *next_second;
	unsigned int connections_this_second;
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

static void on_next_second(void *context)
{
	struct metrics_server *server = context;

	server->connections_this_second = 0;
	evconnlistener_enable(server->listener);
}

/* NULL leaves the choice of a bufferevent to evhttp. */
static struct bufferevent *on_connection(struct event_base *base, void *context)
{
	struct metrics_server *server = context;

	loop_timer_start_within(server->next_second, SECONDS(1));
	if (++server->connections_this_second >= CONNECTIONS_PER_SECOND)
		evconnlistener_disable(server->listener);
	return NULL;
}

static int listen_on(struct event_base *base, const char *text, struct evconnlistener **listener,
		     struct error *error)
{
	union listen_address address;

	errno = EINVAL;
	if (listen_address_parse(text, &address))
		*listener = evconnlistener_new_bind(base, NULL, NULL,
						    LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC |
							    LEV_OPT_REUSEABLE,
						    -1, &address.any, sizeof(address));
	if (!*listener)
		return error_set(error, -errno, "metrics_address: cannot listen on %s: %s", text,
				 strerror(errno));
	return 0;
}

int metrics_server_open(const struct control *control, const char *address,
			struct metrics_server **opened, struct error *error)
{
	struct event_base *base = loop_event_base(control->loop);
	struct evconnlistener *listener = NULL;
	int result = listen_on(base, address, &listener, error);

	if (result)
		return result;

	struct metrics_server *server = xmalloc(sizeof(*server));
	*server = (struct metrics_server){
		.control = control,
		.http = evhttp_new(base),
		.listener = listener,
		.next_second = loop_timer_create(control->loop, on_next_second, server),
		.slots = reply_slots_create(control->loop),
	};
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(server->http, MAX_HEADER_BYTES);
	evhttp_set_max_body_size(server->http, 0);
	evhttp_set_timeout(server->http, SILENCE_SECONDS);
	evhttp_set_bevcb(server->http, on_connection, server);
	evhttp_set_cb(server->http, "/metrics", on_request, server);
	evhttp_bind_listener(server->http, listener);
	*opened = server;
	return 0;
}

void metrics_server_close(struct metrics_server *server)
{
	if (!server)
		return;
	evhttp_free(server->http);
	reply_slots_destroy(server->slots);
	loop_timer_destroy(server->next_second);
	free(server);
}
