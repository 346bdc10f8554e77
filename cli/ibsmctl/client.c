#include "cli/ibsmctl/client.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/loop.h"
#include "cli/common/output.h"
#include "cli/common/socket_path.h"
#include "cli/ibsmctl/renaming.h"
#include "protocol/limits.h"

enum {
	SILENCE_SECONDS = 30,
	DEFAULT_WAIT_SECONDS = 300,
	CHECK_SECONDS = 3,
	MAX_PACKED_BYTES = 1 << 20
};

#define FIRST_PAUSE_US MILLISECONDS(10)
#define LONGEST_PAUSE_US MILLISECONDS(50)

const struct command_option wait_options[] = {
	{ .name = "no-wait", .help = "ask for it, and return at once" },
	{ .name = "timeout",
	  .value = "SECONDS",
	  .help = "how long to wait (default: 300)",
	  .kind = VALUE_NUMBER },
	{ 0 },
};

static int connect_to(const char *path, struct error *error)
{
	struct timeval patience = { .tv_sec = SILENCE_SECONDS };
	struct sockaddr_un address;
	int result = socket_path_to_address(path, &address, error);

	if (result)
		return result;

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	error_set(error, 0, "no daemon answers at %s: %s. Is ibsmd running?", path,
		  strerror(errno));
	close(fd);
	return -ECONNREFUSED;
}

/* A failed send is noticed when the reply is read, which may also say why the daemon hung up. */
static void send_request(int fd, const char *command, json_t *arguments)
{
	json_t *request = json_pack("{sisssO*}", "version", CONTROL_VERSION, "command", command,
				    "arguments", arguments);
	char *text = json_dumps(request, JSON_COMPACT);
	char *line = xasprintf("%s\n", text);

	send(fd, line, strlen(line), MSG_NOSIGNAL);
	free(line);
	free(text);
	json_decref(request);
}

static int take_error(const json_t *failure, struct error *error)
{
	const char *code = json_get_text(failure, "code");

	error_set(error, 0, "%s", json_get_text(failure, "message"));
	if (!strcmp(code, "not_permitted"))
		return -EPERM;
	return !strcmp(code, "refused") ? -ECANCELED : -EREMOTEIO;
}

static bool take_item(json_t *line, FILE *stream, struct reply *reply)
{
	json_t *item = json_object_get(line, "item");
	size_t size = (size_t)json_get_integer(line, "bytes");

	if (!reply->take_packed)
		return reply->take_item ? reply->take_item(reply->context, item) :
					  !json_array_append(reply->items, item);
	if (size > MAX_PACKED_BYTES)
		return false;

	void *bytes = xmalloc(size);
	bool is_taken = fread(bytes, 1, size, stream) == size &&
			reply->take_packed(reply->context, item, bytes, size);

	free(bytes);
	return is_taken;
}

static int take_line(json_t *line, FILE *stream, struct reply *reply)
{
	json_t *item = json_object_get(line, "item");

	if (json_object_get(line, "error"))
		return take_error(json_object_get(line, "error"), &reply->error);
	reply->result = json_incref(json_object_get(line, "result"));
	if (reply->result)
		return 0;
	if (item && reply->take_packed && !json_object_get(line, "bytes"))
		return error_set(&reply->error, -EPROTO,
				 "the daemon is older than this program; restart it");
	if (item && take_item(line, stream, reply))
		return 0;
	return error_set(&reply->error, -EPROTO, "the daemon's reply is damaged or cut short");
}

static int read_reply(FILE *stream, const struct name_map *names, struct reply *reply)
{
	char *text = NULL;
	size_t size = 0;
	int result = 0;

	while (!result && !reply->result) {
		ssize_t length = getline(&text, &size, stream);

		if (length < 0) {
			result = error_set(&reply->error, -EPIPE, "the daemon %s",
					   ferror(stream) && errno == EAGAIN ?
						   "does not answer" :
						   "hung up before the end of its reply");
			break;
		}

		json_t *line = json_loadb(text, (size_t)length, 0, NULL);
		if (names)
			renaming_apply(names, line);
		result = take_line(line, stream, reply);
		json_decref(line);
	}
	free(text);
	return result;
}

static int exchange(const char *path, const char *command, json_t *arguments,
		    const struct name_map *names, struct reply *reply)
{
	int fd = connect_to(path, &reply->error);

	if (fd < 0)
		return fd;

	FILE *stream = fdopen(fd, "r");
	if (!stream)
		abort();
	send_request(fd, command, arguments);

	int result = read_reply(stream, names, reply);
	fclose(stream);
	return result;
}

int client_try(const struct invocation *call, const char *command, json_t *arguments,
	       struct reply *reply)
{
	char *path = socket_path_for_client(option_text(call, "socket", NULL), &reply->error);
	struct name_map *names = NULL;
	int result = path ? renaming_load(call, &names, &reply->error) : -ENOTUNIQ;

	reply->items = json_array();
	if (!result) {
		bool is_own_step = progress_show_fallback("waiting for the daemon");

		result = exchange(path, command, arguments, names, reply);
		if (is_own_step)
			progress_clear();
	}
	if (result)
		reply_clear(reply);
	name_map_destroy(names);
	json_decref(arguments);
	free(path);
	return result;
}

int client_call(const struct invocation *call, const char *command, json_t *arguments,
		struct reply *reply)
{
	int result = client_try(call, command, arguments, reply);

	if (!result)
		return 0;
	return command_fail(result == -ECANCELED ? EXIT_UNSOUND : EXIT_TROUBLE, "%s",
			    reply->error.text);
}

void reply_clear(struct reply *reply)
{
	json_decref(reply->items);
	json_decref(reply->result);
	reply->items = reply->result = NULL;
}

int client_wait(const struct invocation *call, const char *command, const char *activity,
		bool (*is_done)(const struct reply *reply, const void *goal), const void *goal,
		struct reply *reply)
{
	double patience = (double)option_number(call, "timeout", DEFAULT_WAIT_SECONDS);
	double started = clock_seconds();

	for (uint64_t pause_us = FIRST_PAUSE_US;; pause_us = MIN(2 * pause_us, LONGEST_PAUSE_US)) {
		int status = client_call(call, command, NULL, reply);
		double waited = clock_seconds() - started;

		if (status || is_done(reply, goal)) {
			progress_clear();
			return status;
		}
		reply_clear(reply);
		if (waited >= patience)
			return command_fail(EXIT_UNSOUND,
					    "still %s after %.0f s; the daemon carries on",
					    activity, waited);
		progress_show("%s", activity);
		usleep((useconds_t)pause_us);
	}
}

static bool has_settled(const struct reply *reply, const void *goal)
{
	json_int_t rounds = json_get_integer(reply->result, "rounds") - *(const json_int_t *)goal;

	/*
	 * A busy fabric never settles, but the second round to end must have begun after the
	 * request.
	 */
	return rounds >= 2 || (rounds != 0 && json_get_flag(reply->result, "settled"));
}

int client_wait_for_round(const struct invocation *call, const char *activity, struct reply *reply)
{
	json_int_t rounds_before = json_get_integer(reply->result, "rounds");

	reply_clear(reply);
	return client_wait(call, "status", activity, has_settled, &rounds_before, reply);
}

int client_checked_status(const struct invocation *call, struct reply *reply)
{
	double deadline = clock_seconds() + CHECK_SECONDS;

	for (uint64_t pause_us = MILLISECONDS(1);; pause_us = MIN(2 * pause_us, LONGEST_PAUSE_US)) {
		int result = client_try(call, "status", NULL, reply);

		/* Do not wait for a busy daemon: it may stay busy, and checks only now and then. */
		if (result || !json_is_false(json_object_get(reply->result, "checked")) ||
		    !json_get_flag(reply->result, "settled") || clock_seconds() > deadline)
			return result;
		reply_clear(reply);
		usleep((useconds_t)pause_us);
	}
}

static bool has_read_counters(const struct reply *reply, const void *goal)
{
	return json_get_integer(json_object_get(reply->result, "counters"), "sweeps") >=
	       *(const json_int_t *)goal;
}

int client_read_counters(const struct invocation *call)
{
	struct reply reply = { 0 };
	int result = client_try(call, "read_counters", NULL, &reply);

	if (result)
		return result == -EPERM ? result :
					  command_fail(EXIT_TROUBLE, "%s", reply.error.text);

	json_int_t sweep = json_get_integer(reply.result, "sweep");
	reply_clear(&reply);
	result = client_wait(call, "status", "reading port counters", has_read_counters, &sweep,
			     &reply);
	reply_clear(&reply);
	return result;
}
