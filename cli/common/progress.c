#include "cli/common/progress.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"

/* With the seconds, the text fits a terminal of 80 columns. */
enum { TEXT_BYTES = 68, QUIET_US = 500000, REDRAW_US = 200000 };

/* A process has one standard error, so this state is global, like the log's sink. */
static struct {
	pthread_mutex_t lock;
	bool is_terminal, is_drawn;
	double start, hidden_until;
	char text[TEXT_BYTES + 1]; /* empty between steps */
} line = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void erase(void)
{
	if (line.is_drawn)
		fputs("\r\033[K", stderr);
	line.is_drawn = false;
}

static void *keep_drawing(void *unused)
{
	for (usleep(QUIET_US);; usleep(REDRAW_US)) {
		pthread_mutex_lock(&line.lock);
		if (*line.text && clock_seconds() >= line.hidden_until) {
			fprintf(stderr, "\r\033[K%s (%.0f s)\r", line.text,
				clock_seconds() - line.start);
			line.is_drawn = true;
		}
		pthread_mutex_unlock(&line.lock);
	}
	return NULL;
}

/* The thread blocks all signals, since commands expect them on their own thread. */
static void start_thread(void)
{
	pthread_t thread;

	line.start = clock_seconds();
	line.is_terminal = isatty(STDERR_FILENO);
	if (!line.is_terminal)
		return;
	if (!thread_start(&thread, keep_drawing, NULL))
		pthread_detach(thread);
}

static bool is_on_terminal(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_thread);
	return line.is_terminal;
}

void progress_show(const char *format, ...)
{
	va_list arguments;

	if (!is_on_terminal())
		return;
	pthread_mutex_lock(&line.lock);
	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	text_make_printable(line.text);
	line.hidden_until = 0;
	pthread_mutex_unlock(&line.lock);
}

bool progress_show_fallback(const char *text)
{
	if (!is_on_terminal())
		return false;
	pthread_mutex_lock(&line.lock);

	bool is_free = !*line.text;

	if (is_free) {
		snprintf(line.text, sizeof(line.text), "%s", text);
		line.hidden_until = clock_seconds() + QUIET_US / 1e6;
	}
	pthread_mutex_unlock(&line.lock);
	return is_free;
}

void progress_clear(void)
{
	pthread_mutex_lock(&line.lock);
	line.text[0] = '\0';
	erase();
	pthread_mutex_unlock(&line.lock);
}

void progress_log(void *unused, int priority, const char *text)
{
	pthread_mutex_lock(&line.lock);
	erase();
	log_to_stderr(NULL, priority, text);
	pthread_mutex_unlock(&line.lock);
}
