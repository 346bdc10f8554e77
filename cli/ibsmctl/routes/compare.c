#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "cli/common/job_routing.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/routes/dry_run.h"
#include "cli/ibsmctl/routes/job_judgement.h"
#include "cli/ibsmctl/routes/judgement.h"
#include "conf/values.h"
#include "routing/engines/registry.h"

/* Many engines make the same tables, so the first and the latest are kept with their judgements. */
struct judged {
	const struct tables *tables;
	json_t *judgement;
};

struct comparison {
	const struct routing_input *input;
	const struct job_list *jobs;
	struct judged first, latest;
};

static bool is_judgement_of(const struct judged *judged, const struct tables *tables)
{
	return judged->tables && !judged->tables->vl_plan && !tables->vl_plan &&
	       !memcmp(judged->tables->ports, tables->ports,
		       (size_t)tables->topology->switch_count * tables->stride);
}

static void judged_clear(struct judged *judged)
{
	tables_unref(judged->tables);
	json_decref(judged->judgement);
}

static json_t *judge(struct comparison *comparison, const struct tables *tables)
{
	struct judged *judged = comparison->first.tables ? &comparison->latest : &comparison->first;

	if (is_judgement_of(&comparison->first, tables))
		return comparison->first.judgement;
	if (!is_judgement_of(judged, tables)) {
		judged_clear(judged);
		*judged = (struct judged){ tables_ref(tables), json_object() };
		judgement_add(judged->judgement, tables, comparison->input->options);
		job_judgement_add(judged->judgement, tables, comparison->jobs);
	}
	return judged->judgement;
}

/* The engine's own tables, with no fallback, whatever the verifier makes of them. */
static json_t *try_engine(struct comparison *comparison, const struct routing_engine *engine)
{
	const struct routing_input *input = comparison->input;
	struct tables *tables = tables_create_unfilled(input->topology);
	json_t *row = json_pack("{s:s}", "name", engine->name);
	const struct routing_engine *chosen;
	struct error why;

	progress_show("routing with %s", engine->name);
	double start = clock_seconds();
	bool declined = routing_engine_run(engine, input, tables, &chosen, &why);

	json_put_real(row, "route_seconds", clock_seconds() - start);
	json_put_text(row, "engine", chosen->name);
	json_put_flag(row, "declined", declined);
	json_put_text(row, "reason", why.text);
	if (!declined)
		json_object_update(row, judge(comparison, tables));
	tables_unref(tables);
	return row;
}

/* What the daemon would install while the jobs run. */
static json_t *route_for_jobs(const struct routing_input *input, const struct job_list *jobs)
{
	struct routing_result result;

	if (source_route(&(struct routing_request){ .input = *input }, &result))
		return NULL;
	job_routing_apply(jobs, input, &result);

	json_t *row = json_pack("{s:s, s:f, s:s, s:b, s:s}", "name", "for jobs", "route_seconds",
				result.route_seconds, "engine", result.engine, "declined", false,
				"reason", "");

	judgement_add(row, result.tables, input->options);
	job_judgement_add(row, result.tables, jobs);
	tables_unref(result.tables);
	return row;
}

static void try_engines(const struct invocation *call, const struct routing_input *input,
			const struct job_list *jobs, json_t *rows)
{
	struct comparison comparison = { .input = input, .jobs = jobs };

	if (option_given(call, "engine")) {
		char *names = xstrdup(input->options->engines), *rest = names;

		for (const char *name; (name = value_next_item(&rest, ", \t"));)
			json_array_append_new(rows,
					      try_engine(&comparison, routing_engine_find(name)));
		free(names);
	} else {
		for (size_t i = 0; routing_engines[i]; i++)
			if (routing_engines[i] != &file_engine || input->options->tables_file)
				json_array_append_new(rows,
						      try_engine(&comparison, routing_engines[i]));
	}
	judged_clear(&comparison.first);
	judged_clear(&comparison.latest);
}

static const char *describe_verdict(const json_t *row)
{
	bool loses_hosts = json_get_integer(row, "unreachable_host_pairs");

	if (json_get_flag(row, "credit_loop_hosts"))
		return loses_hosts ? "CREDIT LOOP, HOSTS CUT OFF" : "CREDIT LOOP";
	if (loses_hosts)
		return "HOSTS CUT OFF";
	if (json_get_flag(row, "credit_loop_all"))
		return "credit loop with management";
	return json_get_flag(row, "sound") ? "sound" : "management routes missing";
}

static void add_row(struct table *table, const json_t *row)
{
	const char *name = json_get_text(row, "name"), *engine = json_get_text(row, "engine");

	if (*engine && strcmp(name, engine) != 0)
		table_cell(table, "%s (%s)", name, engine);
	else
		table_cell(table, "%s", name);
	table_cell(table, "%s", describe_verdict(row));
	table_cell_json(table, json_object_get(row, "vls_used"));
	table_cell_json(table, json_object_get(row, "max_link_load"));
	table_cell(table, "%.1f%%", 100 * json_get_number(row, "permutation_bandwidth"));
	table_cell(table, "%.1f%%", 100 * json_get_number(row, "shift_bandwidth"));
	table_cell(table, "%.2f", json_get_number(row, "mean_switch_hops"));
	if (*engine)
		table_cell(table, "%.1f", 1e3 * json_get_number(row, "route_seconds"));
	else
		table_cell(table, "-");
	if (json_object_get(row, "jobs")) {
		table_cell(table, "%.1f%%", 100 * json_get_number(row, "ring_bandwidth"));
		table_cell(table, "%.1f%%", 100 * json_get_number(row, "all_to_all_bandwidth"));
	}
}

#define HEADINGS "ROUTES|VERDICT|>VLS|>LOAD|>PERMUTATIONS|>SHIFTS|>HOPS|>MS"

static void print_comparison(const json_t *rows, bool has_jobs)
{
	struct table *table = table_create(has_jobs ? HEADINGS "|>RINGS|>ALL-TO-ALLS" : HEADINGS);
	const json_t *row, *judged = NULL;
	size_t index;

	json_array_foreach(rows, index, row) {
		if (json_get_flag(row, "declined"))
			continue;
		add_row(table, row);
		judged = row;
	}
	table_print(table);
	if (judged) {
		putchar('\n');
		output_line(
			"LOAD is the host pairs on the busiest link; no routes have under %lld.",
			json_get_integer(judged, "load_bound"));
		output_line(
			"PERMUTATIONS and SHIFTS are the share of the link rate that a host gets.");
	}
	json_array_foreach(rows, index, row)
		if (json_get_flag(row, "declined"))
			output_line("%s declined: %s", json_get_text(row, "name"),
				    json_get_text(row, "reason"));
}

static int run_compare(const struct invocation *call)
{
	const struct tables *installed = NULL;
	struct job_list jobs = { 0 };
	struct source source;
	int status = source_open_path(call, call->arguments[0], SOURCE_LIDS, &source);

	if (!status)
		status = job_judgement_read(call, source.topology, &jobs);
	if (!status && call->argument_count > 1)
		status = source_read_tables(&source, (const char *const *)call->arguments + 1,
					    call->argument_count - 1, &installed);
	if (!status) {
		struct routing_input input = { .topology = source.topology,
					       .options = &source.routing };
		json_t *rows = json_array();

		if (installed) {
			json_array_append_new(rows, json_pack("{s:s, s:b}", "name", "installed",
							      "declined", false));
			judgement_add(json_array_get(rows, 0), installed, &source.routing);
			job_judgement_add(json_array_get(rows, 0), installed, &jobs);
		}
		try_engines(call, &input, &jobs, rows);
		if (jobs.count)
			json_array_append_new(rows, route_for_jobs(&input, &jobs));
		progress_clear();
		if (call->json)
			output_json(json_incref(rows));
		else
			print_comparison(rows, jobs.count);
		json_decref(rows);
	}
	job_list_clear(&jobs);
	tables_unref(installed);
	source_close(&source);
	return status;
}

static const struct command_option options[] = { JOBS_OPTION, { 0 } };

const struct command compare_command = {
	.name = "compare",
	.arguments = "DUMP [TABLES...]",
	.min_arguments = 1,
	.max_arguments = ANY_NUMBER,
	.summary = "Put the engines' routes for a dump side by side, and beside installed ones",
	.details = "Every engine runs, or those that --engine names. None falls back on another.\n"
		   "TABLES are as for \"verify\", and appear as \"installed\".\n",
	.examples = "ibsmctl compare fabric.topo\n"
		    "# What would we gain over today's routes?\n"
		    "dump_fts >installed.txt\n"
		    "ibsmctl compare fabric.topo installed.txt --engine auto\n",
	.options = options,
	.shared_options = dry_run_options,
	.run = run_compare,
};
