/* ibsm-lab stats: what the running lab has recorded. */
#include "base/alloc.h"
#include "base/json.h"
#include "cli/common/output.h"
#include "cli/ibsm-lab/commands.h"
#include "sim/server/client.h"

static void print_totals(const json_t *stats)
{
	static const char *const totals[][2] = {
		{ "smps", "SMPs" },
		{ "traps", "Traps" },
		{ "trap_represses", "Trap represses" },
		{ "sa_requests", "SA requests" },
		{ "performance_requests", "Performance requests" },
		{ "congestion_gets", "Gets of congestion control" },
		{ "congestion_sets", "Sets of congestion control" },
		{ "most_smps_in_flight", "Most SMPs in flight from one port" },
		{ "vl15_drops", "Dropped by full VL15 buffers" },
		{ "lost", "Lost to faults" },
		{ "inactive_ports", "Ports up but not Active" },
		{ "rules_broken", "Rules broken" },
	};
	struct table *table = table_create("|>");

	for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
		table_cell(table, "%s", totals[i][1]);
		table_cell_json(table, json_object_get(stats, totals[i][0]));
	}
	table_print(table);
}

static void print_attributes(json_t *gets, const json_t *sets)
{
	struct table *table = table_create("ATTRIBUTE|>GETS|>SETS");
	const char *name;
	json_t *count;

	json_object_foreach(gets, name, count) {
		if (!json_integer_value(count) && !json_get_integer(sets, name))
			continue;
		table_cell(table, "%s", name);
		table_cell_json(table, count);
		table_cell_json(table, json_object_get(sets, name));
	}
	table_print(table);
}

static void print_stats(const json_t *stats)
{
	const json_t *hosts = json_object_get(stats, "hosts");

	print_totals(stats);
	if (json_get_integer(stats, "smps")) {
		output_line("%s", "");
		print_attributes(json_object_get(stats, "gets"), json_object_get(stats, "sets"));
	}
	if (json_get_integer(hosts, "simulated")) {
		output_line("%s", "");
		output_line(
			"%lld of %lld hosts are ready: %lld joins, %lld paths, %lld refusals, %lld time-outs",
			json_get_integer(hosts, "ready"), json_get_integer(hosts, "simulated"),
			json_get_integer(hosts, "joins"), json_get_integer(hosts, "paths"),
			json_get_integer(hosts, "refusals"), json_get_integer(hosts, "timeouts"));
	}
	if (json_get_integer(stats, "rules_broken")) {
		output_line("%s", "");
		output_rows(json_object_get(stats, "breaches"), "RULE|WHAT HAPPENED", "rule|text");
	}
}

static int run(const struct invocation *call)
{
	json_t *request =
		json_pack("{sssb}", "command", "stats", "reset", option_given(call, "reset"));
	struct error error;
	json_t *stats;

	if (lab_client_ask(request, &stats, &error))
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	if (call->json) {
		output_json(stats);
	} else {
		print_stats(stats);
		json_decref(stats);
	}
	return EXIT_SOUND;
}

static const struct command_option options[] = {
	{ "reset", .help = "start counting from zero, after showing the counts" },
	{ 0 },
};

const struct command stats_command = {
	.name = "stats",
	.arguments = "",
	.summary = "Show the SMPs sent, and the rules broken",
	.examples = "ibsm-lab stats\n"
		    "ibsm-lab stats --reset --json\n",
	.options = options,
	.run = run,
};
