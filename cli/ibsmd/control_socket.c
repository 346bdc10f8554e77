#include "cli/ibsmd/control_socket.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/directories.h"
#include "base/loop_event.h"
#include "cli/common/socket_path.h"
#include "cli/ibsmd/reply_slots.h"

enum {
	/* Privileged clients are counted separately, so that others cannot lock them out. */
	MAX_CLIENTS = 64,
	MAX_CLIENTS_OF_A_USER = 16,
	SLICE_BYTES = 65536, /* of a reply, made in one turn of the loop */
};

#define REQUEST_TIME_US SECONDS(10)
#define REPLY_TIME_US SECONDS(120)
#define READY_POLL_US MILLISECONDS(2)

struct client {
	LIST_ENTRY(client) link;
	struct control_socket *server;
	struct control_peer peer;
	struct bufferevent *stream;
	struct loop_timer *deadline, *ready_timer;
	char *request; /* NULL until it is in */
	size_t request_length;
	struct control_call *call; /* NULL also while the client waits for a slot */
	struct reply_slot slot;
};

struct control_socket {
	const struct control *control;
	char *path;
	struct evconnlistener *listener;
	gid_t group;
	struct reply_slots *slots;
	LIST_HEAD(, client) clients;
};

static void drop_client(void *context)
{
	struct client *client = context;

	LIST_REMOVE(client, link);
	control_call_destroy(client->call);
	reply_slot_release(&client->slot);
	loop_timer_destroy(client->deadline);
	loop_timer_destroy(client->ready_timer);
	free(client->request);
	bufferevent_free(client->stream);
	free(client);
}

static void append_line(struct evbuffer *output, json_t *line)
{
	char *text = json_dumps(line, JSON_COMPACT | JSON_REAL_PRECISION(15));

	evbuffer_add(output, text, text ? strlen(text) : 0);
	evbuffer_add(output, "\n", 1);
	free(text);
	json_decref(line);
}

/* Returns whether more lines follow. Only the last line of a reply is not an item. */
static bool make_slice(struct control_call *call, struct evbuffer *slice)
{
	bool goes_on = true;

	while (goes_on && evbuffer_get_length(slice) < SLICE_BYTES) {
		json_t *line = control_call_next(call);
		size_t count;
		const uint8_t *bytes = control_call_bytes(call, &count);

		goes_on = json_object_get(line, "item");
		if (line)
			append_line(slice, line);
		if (bytes)
			evbuffer_add(slice, bytes, count);
	}
	return goes_on;
}

/* Runs whenever all that was made of the reply has been sent. */
static void continue_reply(struct bufferevent *stream, void *context)
{
	struct client *client = context;
	struct evbuffer *slice = evbuffer_new();

	if (make_slice(client->call, slice) && !reply_slot_take(&client->slot)) {
		/* Only queries have long replies, so the request can be carried out again later. */
		control_call_destroy(client->call);
		client->call = NULL;
	} else if (evbuffer_get_length(slice)) {
		reply_slot_note_progress(&client->slot, evbuffer_get_length(slice));
		bufferevent_write_buffer(stream, slice);
	} else {
		drop_client(client);
	}
	evbuffer_free(slice);
}

static void reply_if_ready(void *context)
{
	struct client *client = context;

	if (control_call_is_ready(client->call))
		continue_reply(client->stream, client);
	else
		loop_timer_start(client->ready_timer, READY_POLL_US);
}

static void start_reply(void *context)
{
	struct client *client = context;

	client->call = control_call_create(client->server->control, client->peer, client->request,
					   client->request_length);
	control_call_wake(client->call, client->ready_timer);
	reply_if_ready(client);
}

/* A line so short always fits a new socket, so there is nothing to wait for. */
static void turn_away(int fd, const char *code, const char *message)
{
	struct evbuffer *output = evbuffer_new();

	append_line(output, control_error_line(code, message));
	evbuffer_write(output, fd);
	evbuffer_free(output);
}

static void on_stream_event(struct bufferevent *stream, short what, void *context)
{
	drop_client(context);
}

static void read_request(struct bufferevent *stream, void *context)
{
	struct client *client = context;
	struct evbuffer *input = bufferevent_get_input(stream);

	client->request = evbuffer_readln(input, &client->request_length, EVBUFFER_EOL_LF);
	if (!client->request) {
		if (evbuffer_get_length(input) < CONTROL_MAX_REQUEST_BYTES)
			return;
		turn_away(bufferevent_getfd(stream), "bad_request", "the request is too long");
		drop_client(client);
		return;
	}
	bufferevent_disable(stream, EV_READ);
	bufferevent_setcb(stream, NULL, continue_reply, on_stream_event, client);
	loop_timer_start(client->deadline, REPLY_TIME_US);
	start_reply(client);
}

static bool is_in_group(int fd, gid_t group)
{
	socklen_t size = NGROUPS_MAX * sizeof(gid_t);
	gid_t *groups = xmalloc(size);
	bool found = false;

	if (!getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
		for (size_t i = 0; i < size / sizeof(gid_t); i++)
			found |= groups[i] == group;
	free(groups);
	return found;
}

static struct control_peer identify(const struct control_socket *server, int fd)
{
	struct ucred credentials;
	socklen_t size = sizeof(credentials);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size))
		return (struct control_peer){ .uid = UINT_MAX };

	bool is_owner = credentials.uid == 0 || credentials.uid == geteuid();
	bool is_member = server->group != NO_GROUP &&
			 (credentials.gid == server->group || is_in_group(fd, server->group));
	return (struct control_peer){ .uid = credentials.uid, .may_change = is_owner || is_member };
}

/*
 * A client that waits for a slot is neither read nor written, so poll to see whether it has left.
 */
static void drop_departed_clients(const struct control_socket *server)
{
	for (struct client *client = LIST_FIRST(&server->clients), *next; client; client = next) {
		struct pollfd watched = { .fd = bufferevent_getfd(client->stream) };

		next = LIST_NEXT(client, link);
		if (client->slot.state == SLOT_AWAITED && poll(&watched, 1, 0) > 0)
			drop_client(client);
	}
}

static bool has_room_for(const struct control_socket *server, struct control_peer peer)
{
	unsigned int alike = 0, of_user = 0;
	const struct client *client;

	LIST_FOREACH(client, &server->clients, link) {
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses the removal of a head */
		alike += client->peer.may_change == peer.may_change;
		of_user += client->peer.uid == peer.uid;
	}
	return alike < MAX_CLIENTS && (peer.may_change || of_user < MAX_CLIENTS_OF_A_USER);
}

static void accept_client(struct evconnlistener *listener, int fd, struct sockaddr *address,
			  int length, void *context)
{
	struct control_socket *server = context;
	struct control_peer peer = identify(server, fd);

	drop_departed_clients(server);
	if (!has_room_for(server, peer)) {
		turn_away(fd, "busy", "the daemon has too many clients; try again");
		close(fd);
		return;
	}

	struct client *client = xmalloc(sizeof(*client));
	*client = (struct client){
		.server = server,
		.peer = peer,
		.stream = bufferevent_socket_new(evconnlistener_get_base(listener), fd,
						 BEV_OPT_CLOSE_ON_FREE),
		.deadline = loop_timer_create(server->control->loop, drop_client, client),
		.ready_timer = loop_timer_create(server->control->loop, reply_if_ready, client),
		.slot = { .slots = server->slots,
			  .granted = start_reply,
			  .drop = drop_client,
			  .context = client },
	};
	LIST_INSERT_HEAD(&server->clients, client, link);
	loop_timer_start(client->deadline, REQUEST_TIME_US);
	bufferevent_setcb(client->stream, read_request, NULL, on_stream_event, client);
	bufferevent_setwatermark(client->stream, EV_READ, 0, CONTROL_MAX_REQUEST_BYTES);
	bufferevent_set_max_single_write(client->stream, SLICE_BYTES);
	bufferevent_enable(client->stream, EV_READ);
}

/* Makes way for a new socket: creates its folder, and removes what a dead daemon left. */
static int clear_place(const struct sockaddr_un *address, struct error *error)
{
	const char *path = address->sun_path;
	struct stat status;

	if (lstat(path, &status)) {
		directories_make_parents(path);
		return 0;
	}
	if (!S_ISSOCK(status.st_mode))
		return error_set(error, -EEXIST, "%s exists, and is not a socket", path);

	int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int code = connect(probe, (const struct sockaddr *)address, sizeof(*address)) ? errno : 0;

	close(probe);
	if (!code || code == EAGAIN)
		return error_set(
			error, -EADDRINUSE,
			"another daemon is listening on %s; give this one its own --socket", path);
	if (code == ECONNREFUSED)
		unlink(path);
	return 0;
}

int control_socket_open(const struct control *control, const char *path,
			struct control_socket **opened, struct error *error)
{
	struct sockaddr_un address;
	int result = socket_path_to_address(path, &address, error);

	if (!result)
		result = clear_place(&address, error);
	if (result)
		return result;

	struct control_socket *server = xmalloc(sizeof(*server));
	*server = (struct control_socket){ .control = control, .group = NO_GROUP };
	server->listener =
		evconnlistener_new_bind(loop_event_base(control->loop), accept_client, server,
					LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, -1,
					(struct sockaddr *)&address, sizeof(address));
	if (!server->listener) {
		result = error_set(error, -errno,
				   "cannot listen on %s: %s; choose a place with --socket", path,
				   strerror(errno));
		free(server);
		return result;
	}
	chmod(path, 0666);
	server->path = xstrdup(path);
	server->slots = reply_slots_create(control->loop);
	*opened = server;
	return 0;
}

void control_socket_close(struct control_socket *server)
{
	if (!server)
		return;
	for (struct client *client = LIST_FIRST(&server->clients), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		drop_client(client);
	}
	reply_slots_destroy(server->slots);
	unlink(server->path);
	evconnlistener_free(server->listener);
	free(server->path);
	free(server);
}

void control_socket_set_group(struct control_socket *server, gid_t group)
{
	server->group = group;
}
