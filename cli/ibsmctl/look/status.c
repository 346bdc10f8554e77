#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/client.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/phrases.h"

enum { PROBLEMS_SHOWN = 10, WAIT_PAUSE_US = 50000 };

static struct phrase count_of(const json_t *status, const char *key, const char *one,
			      const char *many)
{
	return phrase_count(json_get_integer(status, key), one, many);
}

static void add_role(struct table *table, const json_t *status)
{
	const json_t *port = json_object_get(status, "port");
	const json_t *master = json_object_get(status, "master");
	bool is_master = !strcmp(json_get_text(status, "state"), "master");

	table_cell(table, "State");
	table_cell(table, "%s%s, priority %lld", json_get_text(status, "state"),
		   json_get_flag(status, "read_only") ? ", read-only" : "",
		   json_get_integer(status, "priority"));
	if (json_is_object(port)) {
		table_cell(table, "Port");
		table_cell(table, "%s, LID %lld", phrase_label(port).text,
			   json_get_integer(port, "lid"));
	}
	if (is_master) {
		table_cell(table, "Subnet");
		if (json_get_flag(status, "subnet_up"))
			table_cell(table, "up");
		else if (!json_get_integer(status, "ports_not_active"))
			table_cell(table, "NOT UP: %s",
				   json_get_flag(status, "settled") ? "see the problems" :
								      "a round is under way");
		else
			table_cell(
				table, "NOT UP: %s not Active",
				count_of(status, "ports_not_active", "port is", "ports are").text);
	} else {
		table_cell(table, "Master");
		table_cell(table, "%s",
			   json_is_object(master) ? phrase_label(master).text : "none known");
	}
}

static void add_replication(struct table *table, const json_t *status)
{
	const json_t *replication = json_object_get(status, "replication");
	const json_t *peers = json_object_get(replication, "peers");
	bool is_master = !strcmp(json_get_text(status, "state"), "master");

	for (size_t i = 0; i < json_array_size(peers); i++) {
		const json_t *peer = json_array_get(peers, i);
		const char *state = json_get_text(peer, "state");

		table_cell(table, "%s", is_master ? "Standby" : "Copy");
		table_cell(table, "%s%s%s, at change %lld",
			   is_master ? phrase_label(json_object_get(peer, "port")).text : "",
			   is_master ? ": " : "",
			   !strcmp(state, "in_step")	? "in step" :
			   !strcmp(state, "no_contact") ? "no contact" :
							  state,
			   json_get_integer(peer, "sequence"));
	}
}

static void add_fabric(struct table *table, const json_t *status)
{
	table_cell(table, "Fabric");
	if (!json_is_object(json_object_get(status, "port"))) {
		table_cell(table, "not discovered yet");
		return;
	}
	table_cell(table, "%s, %s, %s, %s", count_of(status, "switches", "switch", "switches").text,
		   count_of(status, "hosts", "host", "hosts").text,
		   count_of(status, "links", "link", "links").text,
		   count_of(status, "managers", "manager", "managers").text);
	if (json_get_integer(status, "vports")) {
		table_cell(table, "Virtual ports");
		table_cell(table, "%lld of %lld served; see \"ibsmctl vports\"",
			   json_get_integer(status, "vports_served"),
			   json_get_integer(status, "vports"));
	}
	if (json_get_integer(status, "drains")) {
		table_cell(table, "Drained");
		table_cell(
			table, "%s; see \"ibsmctl drain\"",
			count_of(status, "drains", "switch or cable", "switches or cables").text);
	}
	if (json_get_integer(status, "disabled_ports")) {
		table_cell(table, "Disabled");
		table_cell(table, "%s; see \"ibsmctl disable\"",
			   count_of(status, "disabled_ports", "port", "ports").text);
	}
}

static void add_routing(struct table *table, const json_t *status)
{
	json_int_t load = json_get_integer(status, "max_link_load");
	json_int_t best = json_get_integer(status, "best_link_load");

	if (!*json_get_text(status, "engine"))
		return;
	table_cell(table, "Engine");
	table_cell(table, "%s, %s", json_get_text(status, "engine"),
		   json_get_flag(status, "deadlock_free") ? "verified free of credit loops" :
							    "WITH A CREDIT LOOP");
	if (*json_get_text(status, "engine_reason")) {
		table_cell(table, "Why");
		table_cell(table, "%s", json_get_text(status, "engine_reason"));
	}
	if (!load)
		return;
	table_cell(table, "Busiest link");
	if (best && best < load)
		table_cell(table, "%lld host routes; %s would make it %lld", load,
			   json_get_flag(status, "read_only") ? "a fresh routing" :
								"\"ibsmctl rebalance\"",
			   best);
	else
		table_cell(table, "%lld host routes", load);
}

static void add_history(struct table *table, const json_t *status)
{
	double now = (double)clock_us(CLOCK_REALTIME) / 1e6;
	double swept = json_get_number(status, "last_sweep");

	table_cell(table, "Last sweep");
	if (swept > 0)
		table_cell(table, "%s (%s ago)%s", phrase_time(swept).text,
			   phrase_duration(now - swept).text,
			   json_get_flag(status, "settled") ? "" : "; at work now");
	else
		table_cell(table, "none yet");
	table_cell(table, "Daemon");
	table_cell(table, "ibsmd %s, running for %s", json_get_text(status, "version"),
		   phrase_duration(json_get_number(status, "uptime_seconds")).text);
}

static void add_withheld_sets(struct table *table, const json_t *status)
{
	json_t *sets = json_object_get(status, "withheld_sets"), *count;
	const char *heading = "Would write", *attribute;

	if (!json_get_flag(status, "read_only"))
		return;
	if (!json_object_size(sets)) {
		table_cell(table, "%s", heading);
		table_cell(table, "nothing");
	}
	json_object_foreach(sets, attribute, count) {
		table_cell(table, "%s", heading);
		table_cell(table, "%s of %s",
			   phrase_count(json_integer_value(count), "Set", "Sets").text, attribute);
		heading = "";
	}
}

static void add_problems(struct table *table, const json_t *status)
{
	const json_t *problems = json_object_get(status, "problems");
	json_int_t count = json_get_integer(status, "problem_count");

	if (!count) {
		table_cell(table, "Problems");
		table_cell(table, "none");
	}
	for (size_t i = 0; i < json_array_size(problems) && i < PROBLEMS_SHOWN; i++) {
		const json_t *problem = json_array_get(problems, i);

		table_cell(table, "%s", i ? "" : "Problems");
		table_cell(table, "%s: %s", json_get_text(problem, "priority"),
			   json_get_text(problem, "text"));
	}
	if (count > PROBLEMS_SHOWN) {
		table_cell(table, "%s", "");
		table_cell(table, "and %lld more; see \"ibsmctl doctor\"", count - PROBLEMS_SHOWN);
	}
	if (json_get_integer(status, "acknowledged_count")) {
		table_cell(table, "Acknowledged");
		table_cell(table, "%s; see \"ibsmctl acknowledge\"",
			   count_of(status, "acknowledged_count", "finding", "findings").text);
	}
}

/*
 * For --wait. Failures are ignored, since the daemon may not have started; the caller reports them.
 */
static void wait_until_healthy(const struct invocation *call)
{
	double deadline = clock_seconds() + (double)option_number(call, "wait", 0);

	while (clock_seconds() < deadline) {
		struct reply reply = { 0 };
		bool is_done = !client_try(call, "status", NULL, &reply) &&
			       json_get_flag(reply.result, "healthy") &&
			       json_get_flag(reply.result, "settled");

		reply_clear(&reply);
		if (is_done)
			break;
		progress_show("waiting for the subnet");
		usleep(WAIT_PAUSE_US);
	}
	progress_clear();
}

static int run(const struct invocation *call)
{
	struct reply reply = { 0 };

	wait_until_healthy(call);

	if (client_checked_status(call, &reply))
		return command_fail(EXIT_TROUBLE, "%s", reply.error.text);
	if (call->json) {
		output_json(json_incref(reply.result));
	} else {
		struct table *table = table_create("|");

		add_role(table, reply.result);
		add_replication(table, reply.result);
		add_fabric(table, reply.result);
		add_routing(table, reply.result);
		add_history(table, reply.result);
		add_withheld_sets(table, reply.result);
		add_problems(table, reply.result);
		table_print(table);
	}

	int status = json_get_flag(reply.result, "healthy") ? EXIT_SOUND : EXIT_UNSOUND;
	reply_clear(&reply);
	return status;
}

static const struct command_option options[] = {
	{ .name = "wait",
	  .value = "SECONDS",
	  .help = "first wait up to this long until it is healthy and idle",
	  .kind = VALUE_NUMBER },
	{ 0 },
};

const struct command status_command = {
	.name = "status",
	.summary = "Show the daemon's role, engine, last sweep and problems",
	.details = "Exits with 0 for a master whose subnet is up and for a sound standby,\n"
		   "with 1 otherwise, and with 2 if no daemon answers.\n",
	.examples = "ibsmctl status\n"
		    "ibsmctl status --wait 60\n"
		    "ibsmctl status --json | jq .subnet_up\n",
	.options = options,
	.run = run,
};
