#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/routes/judgement.h"
#include "cli/ibsmctl/source.h"

static int report_tables(const struct invocation *call, const struct source *source,
			 const struct tables *tables)
{
	json_t *report = json_object();

	judgement_add(report, tables, &source->routing);
	/* Management packets share the hosts' VLs, so their credit loops stop hosts too. */
	bool is_safe =
		json_get_flag(report, "sound_for_hosts") && json_get_flag(report, "deadlock_free");
	bool passes = json_get_flag(report, "sound") || (is_safe && !option_given(call, "strict"));

	if (call->json) {
		output_json(json_incref(report));
	} else {
		struct table *summary = table_create("|");

		table_cell(summary, "Verdict");
		table_cell(summary, "%s",
			   json_get_flag(report, "sound") ? "sound" :
			   is_safe ? "sound between hosts, but management routes are missing" :
				     "NOT SOUND");
		judgement_print(report, summary);
	}
	json_decref(report);
	return passes ? EXIT_SOUND : EXIT_UNSOUND;
}

static int run_verify(const struct invocation *call)
{
	const struct tables *tables = NULL;
	struct source source;
	int status = source_open_path(call, call->arguments[0], SOURCE_LIDS, &source);

	if (!status)
		status = source_read_tables(&source, (const char *const *)call->arguments + 1,
					    call->argument_count - 1, &tables);
	if (!status)
		status = report_tables(call, &source, tables);
	tables_unref(tables);
	source_close(&source);
	return status;
}

static const struct command_option options[] = {
	{ .name = "strict", .help = "also fail if only management routes are missing" },
	{ .name = "threads",
	  .value = "N",
	  .kind = VALUE_NUMBER,
	  .max = 64,
	  .help = "threads to use (default: one on each processor)" },
	{ 0 },
};

const struct command verify_command = {
	.name = "verify",
	.arguments = "DUMP TABLES...",
	.min_arguments = 2,
	.max_arguments = ANY_NUMBER,
	.summary = "Judge forwarding tables, whichever subnet manager made them",
	.details =
		"TABLES are the output of dump_fts or ibroute, opensm-lfts.dump, or a folder of them.\n"
		"The exit status is 1 if a host cannot reach another, or any traffic can deadlock.\n",
	.examples = "ibnetdiscover >fabric.topo\n"
		    "dump_fts >tables.txt\n"
		    "ibsmctl verify fabric.topo tables.txt\n",
	.options = options,
	.run = run_verify,
};
