#include "sim/server/connection.h"

#include <errno.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/loop_event.h"
#include "sim/server/copy.h"
#include "sim/server/sysfs.h"

enum {
	READ_BYTES = 1 << 16,
	/* Leaves room for the folder's and the socket's names in a socket address. */
	LONGEST_TMPDIR = 80,
};

static void close_connection(struct connection *connection)
{
	struct lab_server *server = connection->server;
	struct connection *other;

	LIST_REMOVE(connection, link);
	if (connection->file) {
		umad_file_close(connection->file);
		LIST_FOREACH(other, &server->connections, link)
			device_retry_issm(other);
	}
	if (connection->writes)
		write_queue_remove_file(server->folder, connection->serial);
	write_queue_unmap(connection->writes);
	event_free(connection->readable);
	event_free(connection->writable);
	evbuffer_free(connection->input);
	evbuffer_free(connection->output);
	close(connection->fd);
	free(connection);
}

void connection_send(struct connection *connection, const void *data, size_t length)
{
	evbuffer_add(connection->output, data, length);
	if (!connection->is_flushing)
		event_active(connection->writable, EV_WRITE, 0);
	connection->is_flushing = true;
}

void connection_answer(struct connection *connection, int result, const void *payload,
		       size_t length)
{
	struct lab_answer answer = { .result = result, .length = (uint32_t)length };

	connection_send(connection, &answer, sizeof(answer));
	if (length)
		connection_send(connection, payload, length);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
	struct connection *connection = context;

	/* A program that has gone is noticed by reading. */
	if (evbuffer_write(connection->output, fd) < 0 && errno != EAGAIN && errno != EINTR)
		evbuffer_drain(connection->output, evbuffer_get_length(connection->output));
	connection->is_flushing = evbuffer_get_length(connection->output);
	if (connection->is_flushing)
		event_add(connection->writable, NULL);
}

static void answer_command(struct connection *connection, const uint8_t *payload, size_t length)
{
	struct error error;
	json_t *request = json_loadb((const char *)payload, length, 0, NULL);
	json_t *answer = server_execute(connection->server, request, &error);
	char *text = answer ? json_dumps(answer, JSON_COMPACT) : xstrdup(error.text);

	connection_answer(connection, answer ? 0 : -EINVAL, text, strlen(text));
	free(text);
	json_decref(answer);
	json_decref(request);
}

static void answer_copy(struct connection *connection)
{
	char *copy;
	size_t length;
	FILE *stream = open_memstream(&copy, &length);

	lab_copy_write(connection->server->lab, stream);
	fclose(stream);
	connection_answer(connection, 0, copy, length);
	free(copy);
}

/* The bytes that came, 0 if there are none for now, or -1 at the end. */
static ssize_t read_some(struct connection *connection)
{
	uint8_t chunk[READ_BYTES];
	ssize_t length = read(connection->fd, chunk, sizeof(chunk));

	if (length > 0)
		evbuffer_add(connection->input, chunk, (size_t)length);
	if (length < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	return length > 0 ? length : -1;
}

/* The payload of the first frame, if all of it has come. */
static const uint8_t *peek_frame(struct connection *connection, struct lab_frame *frame)
{
	if (evbuffer_copyout(connection->input, frame, sizeof(*frame)) != sizeof(*frame))
		return NULL;
	if (frame->length > LAB_FRAME_MAX_BYTES)
		shutdown(connection->fd, SHUT_RDWR);

	const uint8_t *start =
		evbuffer_pullup(connection->input, (ssize_t)(sizeof(*frame) + frame->length));

	return start ? start + sizeof(*frame) : NULL;
}

static void take_writes(struct connection *connection)
{
	uint8_t bytes[WRITE_QUEUE_MAX_BYTES];
	size_t length;

	evbuffer_drain(connection->input, evbuffer_get_length(connection->input));
	while (connection->writes && (length = write_queue_take(connection->writes, bytes)))
		device_operate(connection->file, FRAME_WRITE, bytes, length);
}

static int operate_on_file(struct lab_server *server, const struct lab_frame *frame,
			   const uint8_t *payload)
{
	struct connection *owner;

	LIST_FOREACH(owner, &server->connections, link) {
		if (owner->serial != frame->file || !owner->file)
			continue;
		/* What the program wrote before it asked comes first. */
		take_writes(owner);
		return device_operate(owner->file, frame->kind, payload, frame->length);
	}
	return -EIO;
}

static void take_first_frame(struct connection *connection)
{
	struct lab_frame frame;
	const uint8_t *payload = peek_frame(connection, &frame);

	if (!payload)
		return;
	if (frame.kind == FRAME_OPEN)
		device_open(connection, payload, frame.length);
	else if (frame.kind == FRAME_COMMAND)
		answer_command(connection, payload, frame.length);
	else if (frame.kind == FRAME_COPY)
		answer_copy(connection);
	else
		connection_answer(connection, operate_on_file(connection->server, &frame, payload),
				  NULL, 0);
	evbuffer_drain(connection->input, sizeof(frame) + frame.length);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	struct connection *connection = context;

	bool has_ended = read_some(connection) < 0;

	if (connection->file)
		take_writes(connection);
	if (has_ended)
		close_connection(connection);
	else if (!connection->file)
		take_first_frame(connection);
}

static void on_connection(struct evconnlistener *listener, evutil_socket_t fd,
			  struct sockaddr *address, int address_length, void *context)
{
	struct lab_server *server = context;
	struct event_base *base = evconnlistener_get_base(listener);
	struct connection *connection = xmalloc(sizeof(*connection));

	*connection = (struct connection){
		.server = server,
		.fd = fd,
		.readable = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, connection),
		.writable = event_new(base, fd, EV_WRITE, on_writable, connection),
		.input = evbuffer_new(),
		.output = evbuffer_new(),
		.serial = ++server->last_serial,
	};
	LIST_INSERT_HEAD(&server->connections, connection, link);
	event_add(connection->readable, NULL);
}

/* Programs change their working folder, and LD_PRELOAD cannot hold a space or a colon. */
static const char *temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");

	if (!folder || *folder != '/' || strlen(folder) > LONGEST_TMPDIR || strpbrk(folder, " :"))
		return P_tmpdir;
	return folder;
}

int lab_server_create(struct lab *lab, struct lab_server **created, struct error *error)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *folder = xasprintf("%s/ibsm-lab.XXXXXX", temporary_folder());

	if (!mkdtemp(folder)) {
		int result = error_set(error, -errno, "cannot make a folder in %s: %m",
				       temporary_folder());

		free(folder);
		return result;
	}

	struct lab_server *server = xcalloc(1, sizeof(*server));

	server->lab = lab;
	server->folder = folder;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", folder, LAB_SOCKET_NAME);
	server->listener =
		evconnlistener_new_bind(loop_event_base(lab->loop), on_connection, server,
					LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, SOMAXCONN,
					(struct sockaddr *)&address, sizeof(address));
	if (!server->listener) {
		int result = error_set(error, -errno, "cannot listen on %s: %m", address.sun_path);

		lab_server_destroy(server);
		return result;
	}
	*created = server;
	return 0;
}

void lab_server_destroy(struct lab_server *server)
{
	for (uint32_t port = 0; port < server->view_count; port++)
		if (server->views[port])
			sysfs_view_destroy(server->views[port]);
	for (struct connection *open = LIST_FIRST(&server->connections), *next; open; open = next) {
		next = LIST_NEXT(open, link);
		close_connection(open);
	}
	if (server->listener)
		evconnlistener_free(server->listener);
	sysfs_remove_tree(server->folder);
	free(server->views);
	free(server->folder);
	free(server);
}

const char *lab_server_folder(const struct lab_server *server)
{
	return server->folder;
}

int lab_server_attach(struct lab_server *server, uint32_t end_port, struct error *error)
{
	if (end_port >= server->view_count)
		server->views = xreallocarray(server->views, end_port + 1, sizeof(*server->views));
	while (server->view_count <= end_port)
		server->views[server->view_count++] = NULL;
	if (server->views[end_port])
		return 0;
	return sysfs_view_create(server->folder, lab_port_at(server->lab, end_port),
				 &server->views[end_port], error);
}
