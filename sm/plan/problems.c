#include "sm/plan/problems.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/digest.h"
#include "base/hash.h"
#include "base/text.h"

/* Past this many, only errors are listed, up to twice as many. */
enum { MAX_PROBLEMS = 1000 };

struct problem {
	uint64_t key;
	UT_hash_handle hh;
	struct event event;
	char text[1024];
};

void problems_begin(struct problems *problems)
{
	HASH_FREE_ALL(problems->earlier, free);
	problems->earlier = problems->listed;
	problems->listed = NULL;
}

void problems_clear(struct problems *problems)
{
	HASH_FREE_ALL(problems->earlier, free);
	HASH_FREE_ALL(problems->listed, free);
}

void problems_add(struct problems *problems, struct event event, const char *format, ...)
{
	uint64_t key = digest_add_bytes(digest_add(event.at.node_guid, event.at.port), event.kind,
					strlen(event.kind));
	struct problem *problem, *known;
	va_list arguments;

	if (HASH_COUNT(problems->listed) >= (event.priority <= LOG_ERR ? 2U : 1U) * MAX_PROBLEMS)
		return;
	problem = xmalloc(sizeof(*problem));
	problem->key = key;
	problem->event = event;
	problem->event.text = problem->text;
	va_start(arguments, format);
	vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	text_make_printable(problem->text);
	HASH_ADD_GUID(problems->listed, key, problem);
	HASH_FIND_GUID(problems->earlier, &key, known);
	if (!known)
		events_emit(problems->events, event, "%s", problem->text);
}

void problems_visit(const struct problems *problems, int priority,
		    void (*visit)(void *context, const struct event *problem), void *context)
{
	HASH_FOR_EACH(problem, problems->listed)
		if (problem->event.priority == priority)
			visit(context, &problem->event);
}
