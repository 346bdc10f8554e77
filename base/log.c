#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

enum { LIMIT_BURST = 20, LIMIT_INTERVAL_US = 3000000 };

static struct {
	void (*write)(void *context, int priority, const char *text);
	void *context;
	int threshold;
} log_sink = { .threshold = LOG_INFO };

void log_to_stderr(void *unused, int priority, const char *text)
{
	fprintf(stderr, "%s: %s%s\n", program_invocation_short_name,
		priority == LOG_WARNING ? "warning: " : "", text);
}

void log_set_sink(void (*sink)(void *context, int priority, const char *text), void *context)
{
	log_sink.write = sink;
	log_sink.context = context;
}

void log_set_threshold(int priority)
{
	log_sink.threshold = priority;
}

void log_at(int priority, const char *format, ...)
{
	va_list arguments;
	char text[2048];

	if (priority > log_sink.threshold)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_make_printable(text);
	(log_sink.write ? log_sink.write : log_to_stderr)(log_sink.context, priority, text);
}

bool log_limit_allows(struct log_limit *limit, uint64_t now_us)
{
	limit->paid_until_us = MAX(limit->paid_until_us, now_us);
	if (limit->paid_until_us - now_us >= (uint64_t)LIMIT_BURST * LIMIT_INTERVAL_US) {
		limit->suppressed++;
		return false;
	}
	limit->paid_until_us += LIMIT_INTERVAL_US;
	if (limit->suppressed)
		log_notice("%u messages like the next were not logged", limit->suppressed);
	limit->suppressed = 0;
	return true;
}
