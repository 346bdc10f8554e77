#include "cli/common/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* With the seconds, the text fits a terminal of 80 columns. */
enum { TEXT_BYTES = 68, QUIET_US = 500000, REDRAW_US = 200000 };

/* A process has one standard error, so this state is global, like the log's sink. */
static struct {
	pthread_mutex_t lock;
	bool is_terminal, is_drawn;
	double start;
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
		if (*line.text) {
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
	sigset_t all, before;
	pthread_t thread;

	line.start = clock_seconds();
	line.is_terminal = isatty(STDERR_FILENO);
	if (!line.is_terminal)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (!pthread_create(&thread, NULL, keep_drawing, NULL))
		pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_show(const char *format, ...)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	va_list arguments;

	pthread_once(&once, start_thread);
	if (!line.is_terminal)
		return;
	pthread_mutex_lock(&line.lock);
	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	text_make_printable(line.text);
	pthread_mutex_unlock(&line.lock);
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
