#include "cli/ibsmd/http_connections.h"

#include <event2/buffer.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/alloc.h"

#define REVIEW_US MILLISECONDS(100)
/* How long a connection may last without a new reply, including the time to read the last one. */
#define EXCHANGE_LIMIT_US SECONDS(60)
/* The same, while the buffers of all connections together are past their limit. */
#define CROWDED_LIMIT_US SECONDS(1)

enum { MAX_CONNECTIONS = 128, MAX_BUFFERED_BYTES = 16 << 20 };

struct connection {
	TAILQ_ENTRY(connection) link;
	struct http_connections *all;
	struct bufferevent *stream;
	uint64_t served_us; /* when it connected, or last had output made for it */
	bool is_hung_up;
};

struct http_connections {
	struct loop *loop;
	struct loop_timer *timer;
	TAILQ_HEAD(connection_list, connection) list; /* the last served is first */
};

static void note_output(struct evbuffer *output, const struct evbuffer_cb_info *change,
			void *context)
{
	struct connection *connection = context;

	if (!change->n_added)
		return;
	connection->served_us = loop_now_us(connection->all->loop);
	TAILQ_REMOVE(&connection->all->list, connection, link);
	TAILQ_INSERT_HEAD(&connection->all->list, connection, link);
}

/* evhttp does not say when it frees a stream, but that clears the stream's callbacks. */
static bool has_ended(const struct connection *connection)
{
	bufferevent_event_cb on_event;

	bufferevent_getcb(connection->stream, NULL, NULL, &on_event, NULL);
	return !on_event;
}

static void release(struct connection *connection)
{
	TAILQ_REMOVE(&connection->all->list, connection, link);
	evbuffer_remove_cb(bufferevent_get_output(connection->stream), note_output, connection);
	bufferevent_decref(connection->stream);
	free(connection);
}

static size_t buffered_bytes(const struct connection *connection)
{
	return evbuffer_get_length(bufferevent_get_input(connection->stream)) +
	       evbuffer_get_length(bufferevent_get_output(connection->stream));
}

/* Closes connections past the limits, those longest without a reply first, so a new one gets in. */
static void review(void *context)
{
	struct http_connections *connections = context;
	uint64_t now_us = loop_now_us(connections->loop);
	size_t count = 0, bytes = 0;

	for (struct connection *connection = TAILQ_FIRST(&connections->list), *next; connection;
	     connection = next) {
		next = TAILQ_NEXT(connection, link);
		if (has_ended(connection)) {
			release(connection);
			continue;
		}
		if (connection->is_hung_up)
			continue;

		bool is_crowded = bytes > MAX_BUFFERED_BYTES && buffered_bytes(connection);

		bytes += buffered_bytes(connection);
		connection->is_hung_up =
			++count > MAX_CONNECTIONS ||
			now_us > connection->served_us +
					 (is_crowded ? CROWDED_LIMIT_US : EXCHANGE_LIMIT_US);
		/* evhttp then ends the connection as if the client had. */
		if (connection->is_hung_up)
			shutdown(bufferevent_getfd(connection->stream), SHUT_RDWR);
	}
	if (!TAILQ_EMPTY(&connections->list))
		loop_timer_start(connections->timer, REVIEW_US);
}

void http_connections_add(struct http_connections *connections, struct bufferevent *stream)
{
	struct connection *connection = xmalloc(sizeof(*connection));

	*connection = (struct connection){ .all = connections,
					   .stream = stream,
					   .served_us = loop_now_us(connections->loop) };
	TAILQ_INSERT_HEAD(&connections->list, connection, link);
	bufferevent_incref(stream);
	evbuffer_add_cb(bufferevent_get_output(stream), note_output, connection);
	loop_timer_start_within(connections->timer, REVIEW_US);
}

struct http_connections *http_connections_create(struct loop *loop)
{
	struct http_connections *connections = xmalloc(sizeof(*connections));

	connections->loop = loop;
	connections->timer = loop_timer_create(loop, review, connections);
	TAILQ_INIT(&connections->list);
	return connections;
}

void http_connections_destroy(struct http_connections *connections)
{
	for (struct connection *connection = TAILQ_FIRST(&connections->list), *next; connection;
	     connection = next) {
		next = TAILQ_NEXT(connection, link);
		release(connection);
	}
	loop_timer_destroy(connections->timer);
	free(connections);
}
