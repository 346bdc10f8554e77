/*
 * A log file that a thread of its own opens and writes, so that a hung or full file system delays
 * nothing. Lines that the file cannot take go to a fallback instead.
 */
#ifndef CLI_IBSMD_LOG_FILE_H
#define CLI_IBSMD_LOG_FILE_H

#include "base/error.h"
#include "base/loop.h"

struct log_file;

/* A path of "stdout" or "-" is standard output. fallback is called on any thread. */
struct log_file *log_file_open(const char *path,
			       void (*fallback)(void *unused, int priority, const char *text));
/* Waits up to patience_us for the remaining lines to be written. NULL is allowed. */
void log_file_close(struct log_file *file, uint64_t patience_us);

/* For log_set_sink(), with the file as context. */
void log_file_write(void *context, int priority, const char *text);

/*
 * 0 while the file takes lines, and -EINPROGRESS until it has first been opened. After any other
 * result, error says what is wrong, and the file is tried again.
 */
int log_file_check(struct log_file *file, struct error *error);

#endif
