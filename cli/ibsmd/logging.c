#include "cli/ibsmd/logging.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"

enum { QUIET_LOG_FLAGS = 0x03 };

static void write_to_file(void *context, int priority, const char *text)
{
	const char *level = priority == LOG_WARNING ? "warning: " : "";
	time_t now = time(NULL);
	struct tm local;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%FT%T%z", localtime_r(&now, &local));
	fprintf(context, "%s %s%s\n", stamp, priority <= LOG_ERR ? "error: " : level, text);
	fflush(context);
}

static void write_to_journal(void *context, int priority, const char *text)
{
	fprintf(stderr, "<%d>%s\n", priority, text);
}

/* The variable is inherited, also by programs whose standard error goes elsewhere. */
static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char own[48];

	if (!stream || fstat(STDERR_FILENO, &status))
		return false;
	snprintf(own, sizeof(own), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return !strcmp(stream, own);
}

void logging_close(struct logging *logging)
{
	log_set_sink(stderr_is_journal() ? write_to_journal : NULL, NULL);
	if (logging->file)
		fclose(logging->file);
	logging->file = NULL;
}

int logging_use(struct logging *logging, const struct options *options, struct error *error)
{
	const char *path = options->log_file;
	FILE *file = NULL;

	/* OpenSM takes these names for the streams. */
	if (path && strcmp(path, "stderr") != 0) {
		bool is_stdout = !strcmp(path, "stdout") || !strcmp(path, "-");

		file = is_stdout ? fdopen(dup(STDOUT_FILENO), "a") : fopen(path, "ae");
		if (!file)
			return error_set(error, -errno, "cannot write the log to %s: %s", path,
					 strerror(errno));
	}
	logging_close(logging);
	logging->file = file;
	if (file)
		log_set_sink(write_to_file, file);
	log_set_threshold(options->log_flags > QUIET_LOG_FLAGS ? LOG_DEBUG : LOG_INFO);
	return 0;
}
