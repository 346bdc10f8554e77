#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/source.h"

enum { DEFAULT_PORTS = 20, DEFAULT_INTERVAL_SECONDS = 2 };

static json_int_t sum_of(json_t *counters)
{
	const char *name;
	json_t *count;
	json_int_t sum = 0;

	json_object_foreach(counters, name, count)
		sum += json_integer_value(count);
	return sum;
}

static void print_ports(const json_t *ports)
{
	struct table *table =
		table_create("PORT|CABLED TO|>OUT Gb/s|>IN Gb/s|>USED|>WAIT/S|>NEW ERRORS");
	bool has_saturated = false;
	json_t *port;
	size_t index;

	json_array_foreach(ports, index, port) {
		double sent = json_get_number(port, "transmit_gbps");
		double capacity = json_get_number(port, "link_gbps");
		bool saturated = json_get_flag(port, "saturated");

		table_cell(table, "%s%s", phrase_place(json_object_get(port, "at")).text,
			   saturated ? " *" : "");
		table_cell(table, "%s", phrase_place(json_object_get(port, "peer")).text);
		table_cell(table, "%.2f", sent);
		table_cell(table, "%.2f", json_get_number(port, "receive_gbps"));
		table_cell(table, "%.0f%%", capacity > 0 ? 100 * sent / capacity : 0);
		table_cell(table, "%.0f", json_get_number(port, "wait_per_second"));
		table_cell(table, "%lld", sum_of(json_object_get(port, "recent_errors")));
		has_saturated |= saturated;
	}
	table_print(table);
	if (has_saturated)
		output_line("* A counter stood at its maximum, so the true figures may be higher.");
}

static int show(const struct invocation *call, json_t *guids, bool clears_screen)
{
	json_t *arguments = json_object();
	struct reply reply = { 0 };

	if (guids)
		json_object_set(arguments, "guids", guids);
	json_put_text(arguments, "by", option_text(call, "by", "traffic"));
	json_put_count(arguments, "limit",
		       option_number(call, "ports",
				     json_array_size(guids) == 1 ? NODE_MAX_PORTS : DEFAULT_PORTS));

	int status = client_call(call, "counters", arguments, &reply);
	if (status)
		return status;
	if (clears_screen)
		fputs("\033[H\033[2J", stdout);
	if (!json_get_integer(reply.result, "sweeps"))
		status = command_fail(EXIT_TROUBLE,
				      "the daemon has read no counters; run this as root, "
				      "or set \"perfmgr TRUE\" in its configuration");
	else if (call->json)
		output_json(json_incref(reply.items));
	else
		print_ports(reply.items);
	reply_clear(&reply);
	return status;
}

static int watch(const struct invocation *call, json_t *guids)
{
	bool repeats = isatty(STDOUT_FILENO) && !call->json && !option_given(call, "once");
	double interval = option_real(call, "interval", DEFAULT_INTERVAL_SECONDS);
	int status = 0;

	/* A rate takes two readings. Who may not ask for them sees those of the periodic sweeps. */
	int reading = client_read_counters(call);
	bool may_read = reading != -EPERM;

	if (may_read && reading)
		return reading;
	if (!may_read)
		status = show(call, guids, repeats);
	for (bool is_due = may_read || repeats; !status && is_due; is_due = repeats) {
		fflush(stdout);
		usleep((useconds_t)(interval * 1e6));
		if (may_read && client_read_counters(call))
			return EXIT_TROUBLE;
		status = show(call, guids, repeats);
	}
	return status;
}

static int run(const struct invocation *call)
{
	json_t *guids = NULL;

	if (call->argument_count && source_select_live_guids(call, &guids))
		return EXIT_TROUBLE;

	int status = watch(call, guids);
	json_decref(guids);
	return status;
}

static const struct command_option options[] = {
	{ .name = "by",
	  .value = "traffic|wait|errors",
	  .help = "the order (default: traffic)",
	  .kind = VALUE_CHOICE },
	{ .name = "ports",
	  .value = "N",
	  .help = "how many to show (default: 20)",
	  .kind = VALUE_NUMBER,
	  .min = 1,
	  .max = TOPOLOGY_MAX_PORTS,
	  .letter = 'n' },
	{ .name = "interval",
	  .value = "SECONDS",
	  .help = "between readings (default: 2)",
	  .kind = VALUE_REAL,
	  .min = 0.1,
	  .max = 3600 },
	{ .name = "once", .help = "print one table, as when not on a terminal" },
	{ 0 },
};

const struct command top_command = {
	.name = "top",
	.arguments = "[NODES...]",
	.max_arguments = ANY_NUMBER,
	.summary = "Watch the busiest, most congested or most faulty ports",
	.details = "Has the counters read afresh each time, if you may make changes. Otherwise it\n"
		   "shows the last sweep of the performance manager.\n",
	.examples = "ibsmctl top\n"
		    "ibsmctl top --by errors --once\n"
		    "ibsmctl top leaf01 --json\n",
	.options = options,
	.run = run,
};
