#include "cli/ibsmd/logging.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/ibsmd/log_file.h"

enum { QUIET_LOG_FLAGS = 0x03 };

static void write_to_syslog(void *context, int priority, const char *text)
{
	syslog(LOG_DAEMON | priority, "%s", text);
}

static void write_to_journal(void *context, int priority, const char *text)
{
	fprintf(stderr, "<%d>%s\n", priority, text);
}

/* JOURNAL_STREAM is inherited even where standard error goes elsewhere, so compare the two. */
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

static void use_file(struct logging *logging, const char *path, uint64_t patience_us)
{
	void (*stream)(void *context, int priority, const char *text) = log_to_stderr;
	struct log_file *before = logging->file;

	if (logging->is_in_background)
		stream = write_to_syslog;
	else if (stderr_is_journal())
		stream = write_to_journal;
	logging->file = path && strcmp(path, "stderr") != 0 ? log_file_open(path, stream) : NULL;
	log_set_sink(logging->file ? log_file_write : stream, logging->file);
	log_file_close(before, patience_us);
}

void logging_use(struct logging *logging, const struct options *options)
{
	use_file(logging, options->log_file, 0);
	log_set_threshold(options->log_flags > QUIET_LOG_FLAGS ? LOG_DEBUG : LOG_INFO);
}

int logging_check(const struct logging *logging, struct error *error)
{
	return logging->file ? log_file_check(logging->file, error) : 0;
}

void logging_close(struct logging *logging)
{
	use_file(logging, NULL, SECONDS(1));
}
