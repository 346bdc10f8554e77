/* job add, job remove, job list and job show. */
#include <stdio.h>
#include <string.h>

#include "analysis/job_report.h"
#include "base/log.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/routes/job_judgement.h"
#include "protocol/limits.h"

/* Room in a request for its version and command, besides the arguments. */
enum { ENVELOPE_BYTES = 128 };
enum { SHOWN_NODES_BYTES = 160 };

static json_t *name_argument(const struct invocation *call)
{
	return json_pack("{so}", "name", json_text(call->arguments[0]));
}

/* On success, the caller has the reply to print and clear. */
static int change(const struct invocation *call, const char *command, json_t *arguments,
		  struct reply *reply)
{
	int status = client_call(call, command, arguments, reply);

	if (*json_get_text(reply->result, "save_error"))
		log_warning("%s; until that works, this will not survive a restart",
			    json_get_text(reply->result, "save_error"));
	if (!status && call->json)
		output_json(json_incref(reply->result));
	return status;
}

static int run_add(const struct invocation *call)
{
	const char *partition = option_text(call, "partition", NULL);
	struct reply reply = { 0 };

	if (!partition == (call->argument_count == 1))
		return command_misused(call, "give either the job's servers or --partition");

	json_t *arguments = name_argument(call), *nodes = json_array();

	for (unsigned int i = 1; i < call->argument_count; i++)
		json_array_append_new(nodes, json_text(call->arguments[i]));
	if (partition)
		json_put_text(arguments, "partition", partition);
	else
		json_object_set(arguments, "nodes", nodes);
	json_decref(nodes);
	if (option_given(call, "pattern"))
		json_put_text(arguments, "pattern", option_text(call, "pattern", NULL));
	if (json_dumpb(arguments, NULL, 0, JSON_COMPACT) >
	    CONTROL_MAX_REQUEST_BYTES - ENVELOPE_BYTES) {
		json_decref(arguments);
		return command_fail(
			EXIT_UNSOUND,
			"the nodes and the pattern are longer than %d KiB; shorten them with ranges, as in node[001-900]",
			CONTROL_MAX_REQUEST_BYTES >> 10);
	}

	int status = change(call, "job_add", arguments, &reply);

	if (!status && !json_get_flag(reply.result, "routed"))
		status = command_fail(EXIT_UNSOUND, "job %s is noted, but has no routes: %s",
				      call->arguments[0], json_get_text(reply.result, "reason"));
	else if (!status && !call->json)
		output_line(
			"Job %s has its routes, for %s.", call->arguments[0],
			phrase_count(json_get_integer(reply.result, "servers"), "server", "servers")
				.text);
	reply_clear(&reply);
	return status;
}

static int run_remove(const struct invocation *call)
{
	struct reply reply = { 0 };
	int status = change(call, "job_remove", name_argument(call), &reply);

	if (!status && !call->json)
		output_line("Job %s has ended.", call->arguments[0]);
	reply_clear(&reply);
	return status;
}

static void print_jobs(const json_t *jobs)
{
	struct table *table = table_create("JOB|>SERVERS|STARTED|>RING|>ALL-TO-ALL|>EVENTS");
	const json_t *job;
	size_t index;

	json_array_foreach(jobs, index, job) {
		table_cell(table, "%s", json_get_text(job, "name"));
		table_cell_json(table, json_object_get(job, "servers"));
		table_cell(table, "%s", phrase_time(json_get_number(job, "started")).text);
		table_cell(table, "%s", phrase_share(job, "ring_bandwidth").text);
		table_cell(table, "%s", phrase_share(job, "all_to_all_bandwidth").text);
		table_cell_json(table, json_object_get(job, "event_count"));
	}
	table_print(table);
}

static int run_list(const struct invocation *call)
{
	bool ended = option_given(call, "ended");
	struct reply reply = { 0 };
	int status = client_call(call, "jobs", json_pack("{sb}", "ended", ended), &reply);

	if (!status && call->json)
		output_json(json_incref(reply.items));
	else if (!status && !json_array_size(reply.items))
		output_line(ended ? "No job has ended." : "No job is running.");
	else if (!status)
		print_jobs(reply.items);
	reply_clear(&reply);
	return status;
}

static void add_bound(struct table *summary, const json_t *job, const struct job_keys *keys)
{
	const json_t *cut = json_object_get(job, keys->cut), *at = json_object_get(cut, "at");
	json_int_t switches = json_get_integer(cut, "switches");

	table_cell(summary, "%s", "");
	if (!json_is_object(cut))
		table_cell(summary, "the cables would allow more; the routes do not");
	else
		table_cell(summary, "shared evenly, the %s of %s%s%s %s %s",
			   phrase_count(json_get_integer(cut, "cables"), "cable", "cables").text,
			   json_is_object(at) && switches > 1 ? "the pod with " : "",
			   json_is_object(at) ? phrase_place(at).text : "the whole fabric",
			   json_is_object(at) ? " to other switches" : "",
			   json_get_integer(cut, "cables") == 1 ? "allows" : "allow",
			   phrase_share(job, keys->bound).text);
}

static void add_share(struct table *summary, const char *title, const json_t *job,
		      const struct job_keys *keys)
{
	const json_t *limit = json_object_get(job, keys->limit);
	const json_t *lowest = json_object_get(job, keys->lowest);

	if (!json_is_number(json_object_get(job, keys->share)))
		return;
	table_cell(summary, "%s", title);
	table_cell(summary, "%s of line rate%s%s", phrase_share(job, keys->share).text,
		   json_is_object(limit) ? ", limited by the link from " : "",
		   json_is_object(limit) ? phrase_place(limit).text : "");
	if (json_is_object(limit) && json_object_get(job, keys->bound))
		add_bound(summary, job, keys);
	if (json_is_number(lowest) &&
	    json_number_value(lowest) < json_get_number(job, keys->share) - 0.01) {
		table_cell(summary, "%s", "");
		table_cell(summary, "at its worst, it had %s",
			   phrase_share(job, keys->lowest).text);
	}
}

static void add_shares(struct table *summary, const json_t *job)
{
	const char *pattern = json_get_text(job, "pattern");
	bool is_special = *pattern && strcmp(pattern, DEFAULT_JOB_PATTERN) != 0;

	if (is_special) {
		table_cell(summary, "Pattern");
		table_cell(summary, "%.200s", pattern);
	}
	if (!json_is_number(json_object_get(job, "ports_missing"))) {
		table_cell(summary, "Shares");
		table_cell(summary, "unknown: this manager has no routes for it");
	}
	add_share(summary, is_special ? "Flows" : "Ring", job, &job_keys[JOB_FLOWS]);
	add_share(summary, "All-to-all", job, &job_keys[JOB_ALL_TO_ALL]);
}

static void print_summary(const json_t *job)
{
	struct table *summary = table_create("|");
	const char *nodes = json_get_text(job, "nodes");

	table_cell(summary, "Job");
	table_cell(summary, "%s, on %.*s%s", json_get_text(job, "name"), SHOWN_NODES_BYTES, nodes,
		   strlen(nodes) > SHOWN_NODES_BYTES ? "..." : "");
	table_cell(summary, "Size");
	table_cell(summary, "%s with %s, of which %lld missing",
		   phrase_count(json_get_integer(job, "servers"), "server", "servers").text,
		   phrase_count(json_get_integer(job, "ports"), "port", "ports").text,
		   json_get_integer(job, "ports_missing"));
	table_cell(summary, "Started");
	table_cell(summary, "%s", phrase_time(json_get_number(job, "started")).text);
	if (json_is_number(json_object_get(job, "ended"))) {
		table_cell(summary, "Ended");
		table_cell(summary, "%s; shares and findings are of that moment",
			   phrase_time(json_get_number(job, "ended")).text);
	}
	add_shares(summary, job);
	table_print(summary);
}

static void print_congestion(const json_t *links)
{
	const json_t *link;
	size_t index;

	if (json_array_size(links))
		output_line("Links on its routes that waited longest for credits:");
	json_array_foreach(links, index, link)
		output_line("  %s  from %s to %s: %.0f ticks a second",
			    phrase_time(json_get_number(link, "time")).text,
			    phrase_place(json_object_get(link, "at")).text,
			    phrase_place(json_object_get(link, "peer")).text,
			    json_get_number(link, "wait_per_second"));
}

static void print_job(const json_t *job)
{
	const json_t *findings = json_object_get(job, "findings"), *item;
	const json_t *events = json_object_get(job, "events");
	json_int_t unlisted =
		json_get_integer(job, "event_count") - (json_int_t)json_array_size(events);
	size_t index;

	print_summary(job);
	putchar('\n');
	output_line(json_array_size(findings) ? "Findings on its routes:" :
						"No findings on its routes.");
	json_array_foreach(findings, index, item)
		output_line("  %s: %s", json_get_text(item, "kind"), json_get_text(item, "text"));
	print_congestion(json_object_get(job, "congested"));
	output_line(json_array_size(events) ? "Events on its routes:" : "No events on its routes.");
	json_array_foreach(events, index, item)
		output_line("  %s  %s: %s", phrase_time(json_get_number(item, "time")).text,
			    json_get_text(item, "kind"), json_get_text(item, "text"));
	if (unlisted > 0)
		output_line("  and %lld more; see \"ibsmctl events\"", unlisted);
}

static int run_show(const struct invocation *call)
{
	struct reply reply = { 0 };
	int status = client_call(call, "job_show", name_argument(call), &reply);

	if (!status && call->json)
		output_json(json_incref(reply.result));
	else if (!status)
		print_job(reply.result);
	reply_clear(&reply);
	return status;
}

static const struct command_option add_options[] = {
	{ .name = "pattern",
	  .value = "WORDS",
	  .help = "its traffic: ring, ring:STRIDE, tree, all-to-all, or FROM:TO between ranks" },
	{ .name = "partition",
	  .value = "NAME",
	  .help = "in place of NODES: the members of this partition, as they come and go" },
	{ 0 },
};

const struct command job_add_command = {
	.name = "job add",
	.arguments = "NAME [NODES...]",
	.min_arguments = 1,
	.max_arguments = ANY_NUMBER,
	.summary = "Route for a job, given its servers in rank order",
	.details = "It returns once the switches hold the routes. Without --pattern, those are\n"
		   "for a ring along each rail and for an all-to-all.\n",
	.examples = "ibsmctl job add 4711 'node[01-16]'\n"
		    "# Four data-parallel groups, each a ring of every fourth server\n"
		    "ibsmctl job add 4712 'node[17-48]' --pattern ring:4\n"
		    "ibsmctl job add blue --partition blue\n",
	.options = add_options,
	.run = run_add,
};

const struct command job_remove_command = {
	.name = "job remove",
	.arguments = "NAME",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "End a job, and give its hosts their general routes back",
	.examples = "ibsmctl job remove 4711\n",
	.run = run_remove,
};

static const struct command_option list_options[] = {
	{ .name = "ended", .help = "the jobs that ended last, in place of those that are running" },
	{ 0 },
};

const struct command job_list_command = {
	.name = "job list",
	.summary = "List the jobs, with the share of line rate that the routes allow each",
	.examples = "ibsmctl job list\n",
	.options = list_options,
	.run = run_list,
};

const struct command job_show_command = {
	.name = "job show",
	.arguments = "NAME",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "Tell what limits a job and what happened on its routes, also after its end",
	.examples = "ibsmctl job show 4711\n",
	.run = run_show,
};
