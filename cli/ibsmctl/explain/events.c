#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/moments.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/scope.h"
#include "protocol/describe.h"
#include "protocol/event_kinds.h"

enum { FOLLOW_PAUSE_US = 250000, FOLLOW_BACKLOG = 10 };

struct event_filter {
	double since, until;
	struct scope scope;
	const char *kind; /* a prefix */
	bool only_warnings, hides_storms;
	json_int_t seen_id; /* while it is 0, seen_time tells what was shown */
	double seen_time;
};

/* A typing mistake must not look like a quiet fabric. */
static int check_kind(const struct invocation *call, const char *prefix)
{
	for (size_t i = 0; i < event_kind_count; i++)
		if (event_kinds[i].nature != EVENT_REMARK &&
		    !strncmp(event_kinds[i].name, prefix, strlen(prefix)))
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

static int read_moment(const struct invocation *call, const char *name, double *moment)
{
	struct error error;

	if (option_given(call, name) &&
	    moment_read(option_text(call, name, NULL), false, moment, &error))
		return command_misused(call, "--%s %s", name, error.text);
	return 0;
}

static int read_filter(const struct invocation *call, struct event_filter *filter)
{
	filter->kind = option_text(call, "kind", "");
	filter->only_warnings = option_given(call, "warnings");
	filter->hides_storms = !call->json && !call->argument_count && !*filter->kind &&
			       !option_given(call, "all");
	filter->until = INFINITY;
	if (check_kind(call, filter->kind) || read_moment(call, "since", &filter->since) ||
	    read_moment(call, "until", &filter->until))
		return EXIT_TROUBLE;
	/* Times are shown in whole seconds, so --until includes all of its second. */
	if (filter->until == floor(filter->until))
		filter->until += 0.9995;
	if (filter->until < filter->since)
		return command_misused(call, "--until is earlier than --since");
	return scope_read(call, 0, option_given(call, "routes"), &filter->scope);
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static bool passes(const struct event_filter *filter, const json_t *event)
{
	const char *priority = json_get_text(event, "priority");

	if (!filter->seen_id && json_get_number(event, "time") <= filter->seen_time)
		return false;
	if (filter->only_warnings && strcmp(priority, "error") != 0 &&
	    strcmp(priority, "warning") != 0)
		return false;
	if (json_get_number(event, "time") < filter->since ||
	    json_get_number(event, "time") > filter->until)
		return false;
	if (!scope_has_json(&filter->scope, json_object_get(event, "at")) &&
	    !scope_has_json(&filter->scope, json_object_get(event, "peer")))
		return false;
	return starts_with(json_get_text(event, "kind"), filter->kind);
}

static bool is_shown(const struct event_filter *filter, const json_t *event)
{
	return passes(filter, event) && !(filter->hides_storms && json_get_flag(event, "storm"));
}

/* Says how many events were hidden, since a storm gets its summary only after it has ended. */
static void mention_hidden(const json_t *events, const struct event_filter *filter)
{
	size_t hidden = 0;

	for (size_t i = 0; i < json_array_size(events); i++)
		hidden += passes(filter, json_array_get(events, i)) &&
			  !is_shown(filter, json_array_get(events, i));
	fflush(stdout);
	if (hidden)
		log_notice("%zu more events came in storms; --all shows them", hidden);
}

/* The last limit events that pass, as a new array. */
static json_t *select_events(const json_t *events, const struct event_filter *filter,
			     uint64_t limit)
{
	json_t *selected = json_array();
	size_t first = json_array_size(events);

	while (first && limit)
		limit -= is_shown(filter, json_array_get(events, --first));
	for (size_t i = first; i < json_array_size(events); i++)
		if (is_shown(filter, json_array_get(events, i)))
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
			output_line("%s  %-7s  %-16s  %s%s",
				    phrase_time(json_get_number(event, "time")).text,
				    json_get_text(event, "priority"), json_get_text(event, "kind"),
				    json_get_flag(event, "from_master") ? "at the master: " : "",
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
	filter->seen_time =
		last ? json_get_number(last, "time") : MAX(filter->seen_time, filter->since);
}

/* Polls for events, which needs no state in the daemon and so survives its restart. */
static void follow(const struct invocation *call, struct event_filter *filter)
{
	bool is_connected = true;

	while (!fflush(stdout) && (double)clock_us(CLOCK_REALTIME) / 1e6 <= filter->until) {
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
		mention_hidden(reply.items, &filter);
		note_seen(&filter, &reply);
		reply_clear(&reply);
		if (follows)
			follow(call, &filter);
	}
	scope_clear(&filter.scope);
	return status;
}

static const struct command_option options[] = {
	{ .name = "since",
	  .value = "WHEN",
	  .help = "an age (30m, 1h, 2d), or a local date or time" },
	{ .name = "until", .value = "WHEN", .help = "likewise" },
	{ .name = "follow", .help = "keep printing events as they happen", .letter = 'f' },
	{ .name = "last",
	  .value = "N",
	  .help = "only the last N",
	  .kind = VALUE_NUMBER,
	  .letter = 'n' },
	{ .name = "kind", .value = "KIND", .help = "only the kinds that start like this" },
	{ .name = "kinds", .help = "list the kinds, and show no events" },
	{ .name = "warnings", .help = "only warnings and errors" },
	{ .name = "all", .help = "each event of a storm, and not only its summary" },
	ROUTES_OPTION,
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
		    "ibsmctl events 'node[01-16]' --routes --since 03:00 --until 03:15\n"
		    "ibsmctl events --follow --warnings\n",
	.options = options,
	.run = run,
};
