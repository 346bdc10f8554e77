#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/scan.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"
#include "protocol/describe.h"
#include "protocol/event_kinds.h"

enum { FOLLOW_PAUSE_US = 250000, FOLLOW_BACKLOG = 10 };

struct event_filter {
	time_t since;
	json_t *nodes;	  /* an object with their GUIDs as keys; NULL for any */
	const char *kind; /* a prefix */
	bool only_warnings;
	json_int_t seen_id; /* while it is 0, seen_time tells what was shown */
	double seen_time;
};

/* 0 unless word starts a unit's name. */
static double unit_seconds(const char *word, size_t length)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{ "seconds", 1 },  { "secs", 1 },   { "minutes", 60 }, { "mins", 60 },
		{ "hours", 3600 }, { "hrs", 3600 }, { "days", 86400 }, { "weeks", 7 * 86400 },
	};

	for (size_t i = 0; length && i < ARRAY_SIZE(units); i++)
		if (!strncasecmp(word, units[i].name, length))
			return units[i].seconds;
	return 0;
}

/* "90s", "1h30m", "2 days ago" */
static bool read_age(const char *text, time_t *moment)
{
	double age = 0;

	do {
		char *end;
		double count = strtod(text, &end);
		const char *word = scan_blanks(end);
		size_t length = strcspn(word, "0123456789 ");
		double unit = unit_seconds(word, length);

		if (end == text || unit == 0 || !isfinite(count) || count < 0)
			return false;
		age += count * unit;
		text = scan_blanks(word + length);
	} while (*text && strcasecmp(text, "ago") != 0);
	*moment = time(NULL) - (time_t)MIN(age, (double)time(NULL));
	return true;
}

static bool read_date(const char *text, time_t *moment)
{
	static const char *const formats[] = {
		"%F %T", "%FT%T", "%F %R", "%FT%R", "%F", "%T", "%R"
	};
	time_t now = time(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct tm date;

		localtime_r(&now, &date);
		date.tm_hour = date.tm_min = date.tm_sec = 0;
		date.tm_isdst = -1;

		const char *end = strptime(text, formats[i], &date);
		if (end && !*end) {
			*moment = MAX(mktime(&date), 0);
			return true;
		}
	}
	return false;
}

/* A typing mistake must not look like a quiet fabric. */
static int check_kind(const struct invocation *call, const char *prefix)
{
	for (size_t i = 0; i < event_kind_count; i++)
		if (!strncmp(event_kinds[i].name, prefix, strlen(prefix)))
			return 0;
	return command_misused(call, "no kind of event starts with \"%s\"; --kinds lists them",
			       prefix);
}

static int list_kinds(const struct invocation *call)
{
	json_t *rows = json_array();

	for (const struct event_kind *kind = event_kinds; kind < event_kinds + event_kind_count;
	     kind++)
		json_array_append_new(rows, json_pack("{sssssbss?}", "kind", kind->name, "priority",
						      describe_priority(kind->priority), "problem",
						      kind->nature == EVENT_PROBLEM, "advice",
						      kind->advice));
	print_rows(call, rows, "KIND|PRIORITY|PROBLEM", "kind|priority|problem");
	return EXIT_SOUND;
}

static int read_filter(const struct invocation *call, struct event_filter *filter)
{
	const char *since = option_text(call, "since", NULL);

	filter->kind = option_text(call, "kind", "");
	filter->only_warnings = option_given(call, "warnings");
	if (check_kind(call, filter->kind))
		return EXIT_TROUBLE;
	if (since && !read_age(since, &filter->since) && !read_date(since, &filter->since))
		return command_misused(
			call,
			"--since takes an age such as 30m, 1h or 2d, or a time such as "
			"\"2026-03-01 14:00\", not \"%s\"",
			since);
	if (!call->argument_count)
		return 0;

	json_t *guids, *guid;
	size_t index;

	if (source_select_live_guids(call, &guids))
		return EXIT_TROUBLE;
	filter->nodes = json_object();
	json_array_foreach(guids, index, guid)
		json_put_flag(filter->nodes, json_string_value(guid), true);
	json_decref(guids);
	return 0;
}

static bool is_among(const json_t *nodes, const json_t *event, const char *end)
{
	return json_object_get(nodes, json_get_text(json_object_get(event, end), "guid"));
}

static bool passes(const struct event_filter *filter, const json_t *event)
{
	const char *priority = json_get_text(event, "priority");

	if (!filter->seen_id && json_get_number(event, "time") <= filter->seen_time)
		return false;
	if (filter->only_warnings && strcmp(priority, "error") != 0 &&
	    strcmp(priority, "warning") != 0)
		return false;
	if (filter->nodes && !is_among(filter->nodes, event, "at") &&
	    !is_among(filter->nodes, event, "peer"))
		return false;
	return !strncmp(json_get_text(event, "kind"), filter->kind, strlen(filter->kind));
}

/* The last limit events that pass, as a new array. */
static json_t *select_events(const json_t *events, const struct event_filter *filter,
			     uint64_t limit)
{
	json_t *selected = json_array();
	size_t first = json_array_size(events);

	while (first && limit)
		limit -= passes(filter, json_array_get(events, --first));
	for (size_t i = first; i < json_array_size(events); i++)
		if (passes(filter, json_array_get(events, i)))
			json_array_append(selected, json_array_get(events, i));
	return selected;
}

/* Releases events. */
static void print_events(const struct invocation *call, json_t *events)
{
	json_t *event;
	size_t index;

	if (call->json && !option_given(call, "follow")) {
		output_json(events);
		return;
	}
	json_array_foreach(events, index, event) {
		if (call->json) {
			json_dumpf(event, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
			putchar('\n');
		} else {
			output_line("%s  %-7s  %-16s  %s",
				    phrase_time(json_get_number(event, "time")).text,
				    json_get_text(event, "priority"), json_get_text(event, "kind"),
				    json_get_text(event, "text"));
		}
	}
	json_decref(events);
}

/* Notes the newest event of a reply, so that no later one is shown twice. */
static void note_seen(struct event_filter *filter, const struct reply *reply)
{
	const json_t *last = json_array_get(reply->items, json_array_size(reply->items) - 1);

	filter->seen_id = json_get_integer(reply->result, "last_id");
	filter->seen_time = last ? json_get_number(last, "time") :
				   MAX(filter->seen_time, (double)filter->since);
}

/* Asking again and again costs the daemon nothing between events, and outlasts its restart. */
static void follow(const struct invocation *call, struct event_filter *filter)
{
	bool is_connected = true;

	while (!fflush(stdout)) {
		struct reply reply = { 0 };

		usleep(FOLLOW_PAUSE_US);
		if (client_try(call, "events", json_pack("{sI}", "after", filter->seen_id),
			       &reply)) {
			if (is_connected)
				log_warning("waiting for the daemon: %s", reply.error.text);
			is_connected = false;
			/* A crash loses the last events, whose numbers are then given again. */
			filter->seen_id = 0;
			continue;
		}

		json_int_t missed =
			json_get_integer(reply.result, "first_id") - filter->seen_id - 1;
		if (is_connected && missed > 0)
			log_warning("%lld events left the journal before they could be shown",
				    missed);
		is_connected = true;
		print_events(call, select_events(reply.items, filter, UINT64_MAX));
		note_seen(filter, &reply);
		reply_clear(&reply);
	}
}

static int run(const struct invocation *call)
{
	bool follows = option_given(call, "follow");
	uint64_t limit = follows && !option_given(call, "since") ? FOLLOW_BACKLOG : UINT64_MAX;
	struct event_filter filter = { 0 };
	struct reply reply = { 0 };

	if (option_given(call, "kinds"))
		return list_kinds(call);

	int status = read_filter(call, &filter);

	if (!status)
		status = client_call(call, "events",
				     json_pack("{sI}", "since", (json_int_t)filter.since), &reply);
	if (!status) {
		limit = option_number(call, "last", limit);
		print_events(call, select_events(reply.items, &filter, limit));
		note_seen(&filter, &reply);
		reply_clear(&reply);
		if (follows)
			follow(call, &filter);
	}
	json_decref(filter.nodes);
	return status;
}

static const struct command_option options[] = {
	{ .name = "since",
	  .value = "WHEN",
	  .help = "an age (30m, 1h, 2d), or a local date or time" },
	{ .name = "follow", .help = "keep printing events as they happen", .letter = 'f' },
	{ .name = "last",
	  .value = "N",
	  .help = "only the last N",
	  .kind = VALUE_NUMBER,
	  .letter = 'n' },
	{ .name = "kind", .value = "KIND", .help = "only the kinds that start like this" },
	{ .name = "kinds", .help = "list the kinds, and show no events" },
	{ .name = "warnings", .help = "only warnings and errors" },
	{ 0 },
};

const struct command events_command = {
	.name = "events",
	.arguments = "[NODES...]",
	.max_arguments = ANY_NUMBER,
	.summary = "Show what has happened to the fabric, or to some nodes",
	.details = "The journal keeps the last journal_size events, across restarts.\n",
	.examples = "ibsmctl events --since 1h\n"
		    "ibsmctl events leaf01 --kind link\n"
		    "ibsmctl events --follow --warnings\n",
	.options = options,
	.run = run,
};
