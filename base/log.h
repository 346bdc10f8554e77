/*
 * The log. Every message passes through text_make_printable(), so a node description cannot
 * forge a line or steer a terminal. Priorities are syslog's.
 */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include <stdbool.h>
#include <stdint.h>
#include <syslog.h>

/* The default sink, which writes "PROGRAM: [warning: ]TEXT". */
void log_to_stderr(void *unused, int priority, const char *text);
/* NULL restores the default. */
void log_set_sink(void (*sink)(void *context, int priority, const char *text), void *context);
/* Drops messages less urgent than priority. The default is LOG_INFO. */
void log_set_threshold(int priority);

void log_at(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define log_error(...) log_at(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_WARNING, __VA_ARGS__)
#define log_notice(...) log_at(LOG_NOTICE, __VA_ARGS__)
#define log_info(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_DEBUG, __VA_ARGS__)

/* Lets a burst of messages through, then one every few seconds. Starts zeroed. */
struct log_limit {
	/* Each message moves this on by a few seconds. Too far ahead of now, it stops messages. */
	uint64_t paid_until_us;
	unsigned int suppressed;
};

/* Whether to log now. The first yes after a refusal logs how many were dropped. */
bool log_limit_allows(struct log_limit *limit, uint64_t now_us);

#endif
