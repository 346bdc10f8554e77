/* The report as text: one run in full, or a line for each of several. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "cli/common/output.h"
#include "cli/ibsm-lab/traffic/report.h"

struct words {
	char text[96];
};

static bool has(const json_t *object, const char *key)
{
	return json_is_number(json_object_get(object, key));
}

static struct words say_time(const json_t *object, const char *key)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double time = json_get_number(object, key);
	struct words words = { "-" };
	unsigned int unit = 0;

	for (; time >= 1000 && unit < 3; unit++)
		time /= 1000;
	if (has(object, key))
		snprintf(words.text, sizeof(words.text), "%.4g %s", time, units[unit]);
	return words;
}

static struct words say_number(const json_t *object, const char *key, int decimals)
{
	struct words words = { "-" };

	if (has(object, key))
		snprintf(words.text, sizeof(words.text), "%.*f", decimals,
			 json_get_number(object, key));
	return words;
}

static struct words say_percent(const json_t *object, const char *key)
{
	struct words words = { "-" };

	if (has(object, key))
		snprintf(words.text, sizeof(words.text), "%.1f%%",
			 100 * json_get_number(object, key));
	return words;
}

static void add_flow(struct table *table, const json_t *flow)
{
	table_cell(table, "Accepted load");
	if (has(flow, "offered_load"))
		table_cell(table, "%s ± %s of the senders' link rate; %s offered%s",
			   say_number(flow, "accepted_load", 4).text,
			   say_number(flow, "accepted_load_margin", 4).text,
			   say_number(flow, "offered_load", 4).text,
			   json_get_flag(flow, "saturated") ? ": saturated" : "");
	else
		table_cell(table, "%s of the senders' link rate",
			   say_number(flow, "accepted_load", 4).text);
	table_cell(table, "Throughput");
	table_cell(table, "%s ± %s Gb/s of payload", say_number(flow, "throughput_gbps", 2).text,
		   say_number(flow, "throughput_margin_gbps", 2).text);
	table_cell(table, "Latency");
	if (json_get_integer(flow, "messages"))
		table_cell(table, "mean %s ± %s, p50 %s, p99 %s, max %s",
			   say_time(flow, "latency_mean_ns").text,
			   say_time(flow, "latency_margin_ns").text,
			   say_time(flow, "latency_p50_ns").text,
			   say_time(flow, "latency_p99_ns").text,
			   say_time(flow, "latency_max_ns").text);
	else
		table_cell(table, "unknown: no whole message arrived");
	if (json_get_flag(flow, "saturated") && json_get_integer(flow, "messages")) {
		table_cell(table, "%s", "");
		table_cell(table, "(a backlog builds up, so this grows with the duration)");
	}
}

static void add_class(struct table *table, const json_t *class)
{
	table_cell(table, "Class");
	table_cell(table, "%s: %s %s of %lld bytes on SL %lld, from %lld host%s",
		   json_get_text(class, "name"), json_get_text(class, "service"),
		   json_get_text(class, "operation"), json_get_integer(class, "payload_bytes"),
		   json_get_integer(class, "sl"), json_get_integer(class, "senders"),
		   json_get_integer(class, "senders") == 1 ? "" : "s");
	add_flow(table, class);
	if (has(class, "allreduce_ns")) {
		table_cell(table, "One all-reduce");
		table_cell(table, "%s", say_time(class, "allreduce_ns").text);
	}
}

static json_int_t count_drops(const json_t *run)
{
	json_t *drops = json_object_get(run, "drops"), *count;
	const char *reason;
	json_int_t sum = 0;

	json_object_foreach(drops, reason, count)
		sum += json_integer_value(count);
	return sum;
}

static void add_troubles(struct table *table, const json_t *run)
{
	const json_t *drops = json_object_get(run, "drops");
	const json_t *bottleneck = json_object_get(run, "bottleneck");

	if (json_is_object(bottleneck)) {
		table_cell(table, "Bottleneck");
		table_cell(table, "\"%s\" port %lld is asked for %s of its rate",
			   json_get_text(bottleneck, "description"),
			   json_get_integer(bottleneck, "port"),
			   say_percent(bottleneck, "demand").text);
	}
	table_cell(table, "Drops");
	if (count_drops(run))
		table_cell(
			table,
			"%lld lost on cables, %lld past their lifetime, %lld without a route, %lld without a VL",
			json_get_integer(drops, "loss"), json_get_integer(drops, "lifetime"),
			json_get_integer(drops, "no_route"), json_get_integer(drops, "no_vl"));
	else
		table_cell(table, "none");
	if (json_get_integer(run, "retransmitted_packets")) {
		table_cell(table, "Sent again");
		table_cell(table, "%lld packets; %lld messages ran out of retries",
			   json_get_integer(run, "retransmitted_packets"),
			   json_get_integer(run, "failed_messages"));
	}
	if (has(run, "marked_packets")) {
		table_cell(table, "Congestion control");
		table_cell(table, "%lld packets were marked",
			   json_get_integer(run, "marked_packets"));
	}
	table_cell(table, "Deadlock");
	table_cell(table, "%s", json_get_flag(run, "deadlock") ? "YES" : "none");
}

static void add_blank_row(struct table *table)
{
	table_cell(table, "%s", "");
	table_cell(table, "%s", "");
}

static void print_summary(const json_t *run)
{
	const json_t *classes = json_object_get(run, "classes"), *class;
	struct table *table = table_create("|");
	size_t index;

	table_cell(table, "Routing");
	table_cell(table, "%s", json_get_text(run, "routing"));
	table_cell(table, "Run");
	table_cell(table, "%lld hosts, MTU %lld, %s queues; %s after a warm-up of %s",
		   json_get_integer(run, "host_count"), json_get_integer(run, "mtu"),
		   json_get_text(run, "queues"), say_time(run, "duration_ns").text,
		   say_time(run, "warmup_ns").text);
	json_array_foreach(classes, index, class) {
		add_blank_row(table);
		add_class(table, class);
	}
	add_blank_row(table);
	if (json_array_size(classes) > 1) {
		table_cell(table, "All classes");
		table_cell(table, "accepted load %s, %s Gb/s of payload",
			   say_number(run, "accepted_load", 4).text,
			   say_number(run, "throughput_gbps", 2).text);
	}
	if (has(run, "cpu_load_max")) {
		table_cell(table, "CPU load");
		table_cell(table, "mean %s, highest %s of a core, modelled from the costs you gave",
			   say_percent(run, "cpu_load_mean").text,
			   say_percent(run, "cpu_load_max").text);
	}
	add_troubles(table, run);
	table_print(table);
}

static void print_lanes(const json_t *lanes, const char *title)
{
	const json_t *lane;
	size_t index;

	if (!json_array_size(lanes))
		return;
	struct table *table = table_create("FROM|GUID|>PORT|TO|>VL|>USE|>STALL|>DROPS");

	putchar('\n');
	output_line("%s:", title);
	json_array_foreach(lanes, index, lane) {
		table_cell(table, "%s", json_get_text(lane, "description"));
		table_cell(table, "%s", json_get_text(lane, "guid"));
		table_cell_json(table, json_object_get(lane, "port"));
		table_cell(table, "%s", json_get_text(lane, "peer_description"));
		table_cell_json(table, json_object_get(lane, "vl"));
		table_cell(table, "%s", say_percent(lane, "use").text);
		table_cell(table, "%s", say_percent(lane, "stall").text);
		table_cell_json(table, json_object_get(lane, "drops"));
	}
	table_print(table);
}

static void print_jobs(const json_t *jobs)
{
	struct table *table = table_create("JOB|>PORTS|>Gb/s|>SLOWEST PORT|>ONE ALL-REDUCE");
	const json_t *job;
	size_t index;

	json_array_foreach(jobs, index, job) {
		table_cell(table, "%s", json_get_text(job, "name"));
		table_cell_json(table, json_object_get(job, "senders"));
		table_cell(table, "%s", say_number(job, "throughput_gbps", 2).text);
		table_cell(table, "%s", say_percent(job, "slowest_share").text);
		table_cell(table, "%s", say_time(job, "allreduce_ns").text);
	}
	puts("\nJobs:");
	table_print(table);
}

/* The lists that are there only if they were asked for, or if there is a deadlock. */
static void print_details(const json_t *run)
{
	char title[128];

	snprintf(title, sizeof(title),
		 "Deadlock by %s. Each link waits for the next, and the last for the first",
		 say_time(run, "deadlock_seen_ns").text);
	print_lanes(json_object_get(run, "deadlock_cycle"), title);
	print_lanes(json_object_get(run, "links"), "Links");
	if (json_object_get(run, "jobs"))
		print_jobs(json_object_get(run, "jobs"));
	if (json_object_get(run, "hosts")) {
		puts("\nHosts:");
		output_rows(json_object_get(run, "hosts"),
			    "HOST|GUID|>PORT|>SENT Gb/s|>RECEIVED Gb/s|>CPU LOAD",
			    "description|guid|port|sent_gbps|received_gbps|cpu_load");
	}
}

static void add_run_name(struct table *table, const json_t *run, const char *swept)
{
	const char *variant = json_get_text(run, "variant");

	table_cell(table, "%s%s%s", json_get_text(run, "routing"), *variant ? ", " : "", variant);
	if (swept)
		table_cell(table, "%.12g", json_get_number(run, "swept_value"));
}

static void add_line(struct table *table, const json_t *run, const json_t *class)
{
	table_cell(table, "%s", json_get_text(class, "name"));
	table_cell(table, "%s", say_number(class, "accepted_load", 4).text);
	table_cell(table, "%s", say_number(class, "throughput_gbps", 2).text);
	table_cell(table, "%s", say_time(class, "latency_mean_ns").text);
	table_cell(table, "%s", say_time(class, "latency_margin_ns").text);
	table_cell(table, "%s", say_time(class, "latency_p99_ns").text);
	table_cell(table, "%s", say_percent(run, "cpu_load_max").text);
	table_cell(table, "%lld", count_drops(run));
	table_cell(table, "%s",
		   json_get_flag(run, "deadlock")    ? "DEADLOCK" :
		   json_get_flag(class, "saturated") ? "saturated" :
						       "");
}

static void print_lines(const json_t *runs, const char *swept)
{
	const char *swept_heading = !swept ? "" : !strcmp(swept, "load") ? ">LOAD|" : ">PAYLOAD|";
	const json_t *run, *class;
	size_t run_index, index;
	char headings[128];

	snprintf(headings, sizeof(headings),
		 "RUN|%sCLASS|>ACCEPTED|>Gb/s|>LATENCY|>±|>P99|>CPU|>DROPS|", swept_heading);
	struct table *table = table_create(headings);

	json_array_foreach(runs, run_index, run) {
		json_array_foreach(json_object_get(run, "classes"), index, class) {
			add_run_name(table, run, swept);
			add_line(table, run, class);
		}
	}
	table_print(table);
	json_array_foreach(runs, run_index, run) {
		if (!json_get_flag(run, "deadlock") && !json_object_get(run, "links") &&
		    !json_object_get(run, "hosts") && !json_object_get(run, "jobs"))
			continue;
		putchar('\n');
		table = table_create(swept ? "|" : "");
		add_run_name(table, run, swept);
		table_print(table);
		print_details(run);
	}
}

void report_print_text(const json_t *runs, const char *swept)
{
	const json_t *run = json_array_get(runs, 0);

	if (swept || json_array_size(runs) > 1) {
		print_lines(runs, swept);
		return;
	}
	print_summary(run);
	if (!json_object_get(run, "links") && !json_get_flag(run, "deadlock")) {
		print_lanes(json_object_get(run, "busiest_links"), "Busiest links");
		print_lanes(json_object_get(run, "most_stalled_links"), "Longest without credits");
	}
	print_details(run);
}
