#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/common/output.h"
#include "cli/common/progress.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"
#include "cli/ibsmctl/scope.h"

enum { DEFAULT_PORTS = 20, DEFAULT_INTERVAL_SECONDS = 2, MAX_GUIDS_IN_REQUEST = 2048 };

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

/* The ports to show, from those that the daemon sends in order. */
struct selection {
	const struct scope *scope;
	json_t *ports;
	uint64_t limit;
};

static bool take_port(void *context, const json_t *port)
{
	struct selection *selection = context;

	if (json_array_size(selection->ports) < selection->limit &&
	    scope_has_json(selection->scope, json_object_get(port, "at")))
		json_array_append_new(selection->ports, json_deep_copy(port));
	return true;
}

/* The daemon filters by node, if the GUIDs fit in a request. take_port() then filters by port. */
static int ask_for_ports(const struct invocation *call, const struct scope *scope,
			 struct reply *reply)
{
	json_t *guids = scope_guids(scope), *arguments = json_object();
	size_t nodes = json_array_size(guids);
	struct selection selection = { scope, json_array(),
				       option_number(call, "ports",
						     nodes == 1 ? NODE_MAX_PORTS : DEFAULT_PORTS) };

	json_put_text(arguments, "by", option_text(call, "by", "traffic"));
	if (nodes && nodes <= MAX_GUIDS_IN_REQUEST)
		json_object_set(arguments, "guids", guids);
	if (nodes <= MAX_GUIDS_IN_REQUEST && !option_given(call, "routes"))
		json_put_count(arguments, "limit", selection.limit);
	*reply = (struct reply){ .take_item = take_port, .context = &selection };

	int status = client_call(call, "counters", arguments, reply);

	reply->context = NULL;
	if (!status)
		json_array_extend(reply->items, selection.ports);
	json_decref(selection.ports);
	json_decref(guids);
	return status;
}

static int show(const struct invocation *call, const struct scope *scope, bool clears_screen)
{
	struct reply reply;
	int status = ask_for_ports(call, scope, &reply);

	if (status)
		return status;
	if (clears_screen)
		fputs("\033[H\033[2J", stdout);
	if (!json_get_integer(reply.result, "sweeps"))
		status = command_fail(EXIT_TROUBLE,
				      "the daemon has read no counters; run this as root, "
				      "or ask the master, with perfmgr on");
	else if (call->json)
		output_json(json_incref(reply.items));
	else
		print_ports(reply.items);
	reply_clear(&reply);
	return status;
}

static int watch(const struct invocation *call, const struct scope *scope)
{
	bool repeats = isatty(STDOUT_FILENO) && !call->json && !option_given(call, "once");
	double interval = option_real(call, "interval", DEFAULT_INTERVAL_SECONDS);
	int status = 0;

	/* A rate needs two readings. A user who may not request them sees the periodic ones. */
	int reading = client_read_counters(call);
	bool may_read = reading != -EPERM;

	if (may_read && reading)
		return reading;
	if (!may_read)
		status = show(call, scope, repeats);
	else
		progress_show("measuring rates");
	for (bool is_due = may_read || repeats; !status && is_due; is_due = repeats) {
		fflush(stdout);
		usleep((useconds_t)(interval * 1e6));
		if (may_read && client_read_counters(call))
			return EXIT_TROUBLE;
		status = show(call, scope, repeats);
	}
	return status;
}

static int run(const struct invocation *call)
{
	struct scope scope;
	int status = scope_read(call, 0, option_given(call, "routes"), &scope);

	if (!status)
		status = watch(call, &scope);
	scope_clear(&scope);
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
	ROUTES_OPTION,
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
		    "ibsmctl top 'node[01-16]' --routes --by wait\n"
		    "ibsmctl top leaf01 --json\n",
	.options = options,
	.run = run,
};
