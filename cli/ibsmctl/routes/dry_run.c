#include "cli/ibsmctl/routes/dry_run.h"

#include "base/alloc.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/renaming.h"
#include "fabric/dump/dump.h"
#include "fabric/names.h"
#include "sm/policy/routing_options.h"

const struct command_option dry_run_options[] = {
	{ .name = "config", .letter = 'F', .value = "FILE", .help = "take options from this file" },
	{ .name = "engine",
	  .letter = 'R',
	  .value = "E[,E...]",
	  .help = "routing engines to try in turn (default: auto)" },
	{ .name = "vls",
	  .value = "N",
	  .kind = VALUE_NUMBER,
	  .min = 1,
	  .max = 15,
	  .help = "data VLs that routes may need (default: 1)" },
	{ .name = "threads",
	  .value = "N",
	  .kind = VALUE_NUMBER,
	  .max = 64,
	  .help = "threads to use (default: one on each processor)" },
	{ .name = "lmc",
	  .value = "N",
	  .kind = VALUE_NUMBER,
	  .max = 7,
	  .help = "give each host 2^N LIDs (default: as in the dump)" },
	{ .name = "root-guid-file", .value = "FILE", .help = "the top switches" },
	{ .name = "cn-guid-file", .value = "FILE", .help = "the compute nodes" },
	{ .name = "io-guid-file", .value = "FILE", .help = "the I/O nodes" },
	{ .name = "order-file", .value = "FILE", .help = "ports in the order to route them" },
	{ .name = "lfts-file", .value = "FILE", .help = "the tables for the engine \"file\"" },
	{ .name = "allow-credit-loops",
	  .help = "accept a named engine's routes even if they can deadlock" },
	{ 0 },
};

/* The option of the configuration file that each of ours overrides. */
static const struct config_override settings[] = {
	{ "routing_engine", "engine" },		{ "routing_vls", "vls" },
	{ "routing_threads", "threads" },	{ "lmc", "lmc" },
	{ "root_guid_file", "root-guid-file" }, { "cn_guid_file", "cn-guid-file" },
	{ "io_guid_file", "io-guid-file" },	{ "guid_routing_order_file", "order-file" },
	{ "lfts_file", "lfts-file" },		{ "allow_credit_loops", "allow-credit-loops" },
};

static int load_config(const struct invocation *call, struct dry_run *run, struct error *error)
{
	struct config_override overrides[ARRAY_SIZE(settings)];
	struct config_source source = { option_text(call, "config", NULL), overrides, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const char *value = option_text(call, settings[i].value, NULL);

		if (option_given(call, settings[i].value))
			overrides[source.override_count++] =
				(struct config_override){ settings[i].name,
							  *value ? value : "TRUE" };
	}
	int status = config_load(&source, NULL, &run->config, error);

	if (!status)
		status = routing_options_check(run->config, error);
	if (!status)
		run->options = routing_options_from(run->config);
	return status;
}

static int load_topology(const struct invocation *call, const char *dump, struct dry_run *run,
			 struct error *error)
{
	const struct options *options = &run->config->options;
	struct lid_rules rules = { .lmc = (uint8_t)options->lmc,
				   .lmc_on_enhanced_port0 = options->lmc_esp0 };
	bool sets_lmc = option_given(call, "lmc") || option_given(call, "config");
	struct name_map *names = NULL;
	struct topology *topology;
	int status = renaming_load(call, &names, error);

	progress_show("reading %s", dump);
	if (!status)
		status = dump_read_routable(dump, sets_lmc ? &rules : NULL, NULL, &topology, error);
	progress_clear();
	if (!status) {
		name_map_apply(run->config->names, topology);
		name_map_apply(names, topology);
		run->topology = topology;
	}
	name_map_destroy(names);
	return status;
}

int dry_run_open(const struct invocation *call, const char *dump, struct dry_run *run)
{
	struct error error;

	*run = (struct dry_run){ 0 };
	if (!load_config(call, run, &error) && !load_topology(call, dump, run, &error))
		return 0;
	dry_run_close(run);
	return command_fail(EXIT_TROUBLE, "%s", error.text);
}

int dry_run_read_tables(const struct dry_run *run, const char *const *paths, size_t count,
			const struct tables **tables)
{
	struct tables *read;
	struct error error;

	progress_show("reading %s", paths[0]);
	int status = dump_read_tables(run->topology, paths, count, NULL, &read, &error);

	progress_clear();
	if (status)
		return command_fail(EXIT_TROUBLE, "%s", error.text);
	*tables = read;
	return 0;
}

int dry_run_route(const struct routing_request *request, struct routing_result *result)
{
	const char *engines = request->input.options->engines;
	struct error error;

	progress_show("routing %u switches with %s", request->input.topology->switch_count,
		      engines ? engines : "auto");
	int status = routing_run(request, result, &error);

	progress_clear();
	return status ? command_fail(EXIT_TROUBLE, "%s", error.text) : 0;
}

void dry_run_close(struct dry_run *run)
{
	topology_unref(run->topology);
	config_unref(run->config);
	*run = (struct dry_run){ 0 };
}
