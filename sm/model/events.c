#include "sm/model/events.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"

struct kind_limit {
	struct log_limit limit;
	UT_hash_handle hh;
};

struct events {
	struct loop *loop;
	void (*record)(void *context, const struct event *event);
	void *context;
	int (*filter)(void *context, const struct event *event);
	void *filter_context;
	struct kind_limit *kinds;
};

struct events *events_create(struct loop *loop,
			     void (*record)(void *context, const struct event *event),
			     void *context)
{
	struct events *events = xmalloc(sizeof(*events));

	*events = (struct events){ .loop = loop, .record = record, .context = context };
	return events;
}

void events_destroy(struct events *events)
{
	HASH_FREE_ALL(events->kinds, free);
	free(events);
}

void events_set_priority_filter(struct events *events,
				int (*filter)(void *context, const struct event *event),
				void *context)
{
	events->filter = filter;
	events->filter_context = context;
}

void events_emit(struct events *events, struct event event, const char *format, ...)
{
	struct kind_limit *kind;
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_make_printable(text);
	event.text = text;
	if (events->filter)
		event.priority = events->filter(events->filter_context, &event);

	HASH_FIND_STR(events->kinds, event.kind, kind);
	if (!kind) {
		kind = xcalloc(1, sizeof(*kind));
		HASH_ADD_KEYPTR(hh, events->kinds, event.kind, strlen(event.kind), kind);
	}
	if (log_limit_allows(&kind->limit, loop_now_us(events->loop)))
		log_at(event.priority, "%s", text);
	if (events->record)
		events->record(events->context, &event);
}
