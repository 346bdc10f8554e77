#include "cli/ibsmd/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

#define HUNG_AFTER_US SECONDS(2)

enum { MAX_WAITING_LINES = 4096 };

struct line {
	STAILQ_ENTRY(line) link;
	time_t time;
	int priority;
	char text[];
};

/* Freed by its owner or by the thread, whichever lets go of it last. */
struct log_file {
	char *path;
	void (*fallback)(void *unused, int priority, const char *text);
	int fd; /* the thread's alone */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	STAILQ_HEAD(, line) lines;
	unsigned int line_count;
	int error;		/* the errno of the last attempt, or 0 */
	uint64_t busy_since_us; /* 0 unless the thread is opening or writing the file */
	bool wants_attempt, is_closing, has_owner, has_thread;
};

static int open_file(struct log_file *file)
{
	/* As in OpenSM, these names mean standard output. */
	if (!strcmp(file->path, "stdout") || !strcmp(file->path, "-"))
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else
		file->fd = open(file->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	return file->fd < 0 ? errno : 0;
}

static int write_line(int fd, const struct line *line)
{
	const char *level = line->priority == LOG_WARNING ? "warning: " : "";
	struct tm local;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%FT%T%z", localtime_r(&line->time, &local));
	if (dprintf(fd, "%s %s%s\n", stamp, line->priority <= LOG_ERR ? "error: " : level,
		    line->text) < 0)
		return errno;
	return 0;
}

/* Opens the file if need be, and writes the first line if there is one. With the lock held. */
static void attempt(struct log_file *file)
{
	struct line *line = STAILQ_FIRST(&file->lines);
	int error = file->error;

	file->wants_attempt = false;
	file->busy_since_us = clock_us(CLOCK_MONOTONIC);
	pthread_mutex_unlock(&file->lock);
	if (file->fd < 0)
		error = open_file(file);
	if (line && file->fd >= 0)
		error = write_line(file->fd, line);
	if (line && error)
		file->fallback(NULL, line->priority, line->text);
	pthread_mutex_lock(&file->lock);
	file->busy_since_us = 0;
	file->error = error;
	if (!line)
		return;
	STAILQ_REMOVE_HEAD(&file->lines, link);
	file->line_count--;
	free(line);
}

static void unlock_and_free_if_unused(struct log_file *file)
{
	bool is_used = file->has_owner || file->has_thread;

	pthread_mutex_unlock(&file->lock);
	if (is_used)
		return;
	free(file->path);
	free(file);
}

static void *run_thread(void *context)
{
	struct log_file *file = context;

	pthread_mutex_lock(&file->lock);
	while (file->line_count || !file->is_closing) {
		if (file->line_count || file->wants_attempt)
			attempt(file);
		else
			pthread_cond_wait(&file->changed, &file->lock);
	}
	int fd = file->fd;

	file->has_thread = false;
	pthread_cond_broadcast(&file->changed);
	unlock_and_free_if_unused(file);
	if (fd >= 0)
		close(fd);
	return NULL;
}

struct log_file *log_file_open(const char *path,
			       void (*fallback)(void *unused, int priority, const char *text))
{
	struct log_file *file = xmalloc(sizeof(*file));

	*file = (struct log_file){
		.path = xstrdup(path),
		.fallback = fallback,
		.fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.lines = STAILQ_HEAD_INITIALIZER(file->lines),
		.error = EINPROGRESS,
		.wants_attempt = true,
		.has_owner = true,
		.has_thread = true,
	};
	pthread_t thread;
	int code = thread_start(&thread, run_thread, file);

	if (code) {
		file->error = code;
		file->has_thread = false;
	} else {
		pthread_detach(thread);
	}
	return file;
}

void log_file_close(struct log_file *file, uint64_t patience_us)
{
	uint64_t deadline_us = clock_us(CLOCK_REALTIME) + patience_us;
	struct timespec deadline = { (time_t)(deadline_us / SECONDS(1)),
				     (long)(deadline_us % SECONDS(1)) * 1000 };

	if (!file)
		return;
	pthread_mutex_lock(&file->lock);
	file->is_closing = true;
	pthread_cond_broadcast(&file->changed);
	while (file->has_thread && !pthread_cond_timedwait(&file->changed, &file->lock, &deadline))
		continue;
	file->has_owner = false;
	unlock_and_free_if_unused(file);
}

static bool is_hung(const struct log_file *file)
{
	return file->busy_since_us &&
	       clock_us(CLOCK_MONOTONIC) - file->busy_since_us > HUNG_AFTER_US;
}

void log_file_write(void *context, int priority, const char *text)
{
	struct log_file *file = context;

	pthread_mutex_lock(&file->lock);
	bool has_room = file->has_thread && file->line_count < MAX_WAITING_LINES && !is_hung(file);

	if (has_room) {
		struct line *line = xmalloc(sizeof(*line) + strlen(text) + 1);

		line->time = time(NULL);
		line->priority = priority;
		memcpy(line->text, text, strlen(text) + 1);
		STAILQ_INSERT_TAIL(&file->lines, line, link);
		file->line_count++;
		pthread_cond_broadcast(&file->changed);
	}
	pthread_mutex_unlock(&file->lock);
	if (!has_room)
		file->fallback(NULL, priority, text);
}

int log_file_check(struct log_file *file, struct error *error)
{
	pthread_mutex_lock(&file->lock);
	int code = is_hung(file) ? ETIMEDOUT : file->error;

	if (code) {
		file->wants_attempt = true;
		pthread_cond_broadcast(&file->changed);
	}
	pthread_mutex_unlock(&file->lock);
	if (!code)
		return 0;
	return error_set(error, -code, "log_file: cannot write the log to %s: %s%s", file->path,
			 code == ETIMEDOUT ? "it does not answer" : strerror(code),
			 code == EROFS ? "; the service may write to " LOCALSTATEDIR "/log/ibsm" :
					 "");
}
