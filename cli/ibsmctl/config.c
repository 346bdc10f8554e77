#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/commands.h"
#include "cli/ibsmctl/source.h"
#include "conf/settings.h"
#include "sm/policy/routing_options.h"

static void collect_warning(void *list, const char *text)
{
	json_array_append_new(list, json_text(text));
}

static json_t *files_read(const struct config *config, const char *path)
{
	const struct options *options = &config->options;
	const char *paths[] = { path,
				config->partitions->path,
				config->qos_policy ? options->qos_policy_file : NULL,
				options->root_guid_file,
				options->cn_guid_file,
				options->io_guid_file,
				options->guid_routing_order_file,
				config->prefix_routes.count ? options->prefix_routes_file : NULL,
				options->node_name_map_name,
				options->vport_bindings_file,
				config->inherited_lid_count ? options->guid2lid_file : NULL };
	json_t *files = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (paths[i])
			json_array_append_new(files, json_text(paths[i]));
	return files;
}

static json_t *list_partitions(const struct partitions *partitions)
{
	json_t *list = json_array();

	for (const struct partition *partition = partitions->list;
	     partition < partitions->list + partitions->count; partition++)
		json_array_append_new(list, json_pack("{s:o, s:o, s:b, s:I}", "name",
						      json_text(partition->name), "pkey",
						      json_sprintf("0x%04x", partition->pkey),
						      "ipoib", partition->ipoib, "groups",
						      (json_int_t)partition->group_count));
	return list;
}

static json_t *list_options(const struct config *config)
{
	json_t *options = json_object();

	for (size_t i = 0; i < option_spec_count; i++)
		if (option_specs[i].kind != OPTION_SECRET)
			json_object_set_new(options, option_specs[i].name,
					    option_to_json(&option_specs[i], &config->options));
	return options;
}

static void print_check(const json_t *report, const struct error *error)
{
	const json_t *item;
	size_t index;

	json_array_foreach(json_object_get(report, "warnings"), index, item)
		log_warning("%s", json_string_value(item));
	if (!json_get_flag(report, "valid"))
		log_error("%s", error->text);
	json_array_foreach(json_object_get(report, "files"), index, item)
		output_line("%s: ok", json_string_value(item));
}

static size_t gather_overrides(const struct invocation *call, struct config_override *overrides)
{
	size_t count = 0;

	if (option_given(call, "Pconfig"))
		overrides[count++] = (struct config_override){ "partition_config_file",
							       option_text(call, "Pconfig", NULL) };
	if (option_given(call, "qos_policy_file")) {
		overrides[count++] = (struct config_override){ "qos", "TRUE" };
		overrides[count++] =
			(struct config_override){ "qos_policy_file",
						  option_text(call, "qos_policy_file", NULL) };
	}
	return count;
}

static void check_members(const struct config *config, const struct topology *topology,
			  const struct warnings *warnings)
{
	struct topology *named = topology_copy(topology);

	name_map_apply(config->names, named);
	config_check_members(config, named, warnings);
	topology_unref(named);
}

static int run_check(const struct invocation *call)
{
	struct config_override overrides[3];
	struct config_source source = { call->arguments[0], overrides,
					gather_overrides(call, overrides) };
	const struct config *config = NULL;
	struct source fabric = { 0 };
	struct error error;

	if (!source.path && !source.override_count)
		return command_misused(call, "name a file to check");
	if (option_given(call, "dump") && source_open(call, SOURCE_CABLES, &fabric))
		return EXIT_TROUBLE;

	json_t *report = json_pack("{s:b, s:n, s:[]}", "valid", false, "error", "warnings");
	struct warnings warnings = { collect_warning, json_object_get(report, "warnings") };
	int code = config_load(&source, &warnings, &config, &error);

	if (!code)
		code = routing_options_check(config, &error);
	if (!code && fabric.topology)
		check_members(config, fabric.topology, &warnings);
	source_close(&fabric);
	if (code)
		json_object_set_new(report, "error", json_text(error.text));
	else
		json_object_update_new(report,
				       json_pack("{s:b, s:o, s:o, s:o}", "valid", true, "files",
						 files_read(config, source.path), "options",
						 list_options(config), "partitions",
						 list_partitions(config->partitions)));
	if (call->json)
		output_json(json_incref(report));
	else
		print_check(report, &error);
	json_decref(report);
	config_unref(config);
	return !code ? EXIT_SOUND : code == -EINVAL ? EXIT_UNSOUND : EXIT_TROUBLE;
}

static const struct command_option check_options[] = {
	{ .name = "Pconfig", .letter = 'P', .value = "FILE", .help = "check this partition file" },
	{ .name = "qos_policy_file",
	  .letter = 'Y',
	  .value = "FILE",
	  .help = "check this QoS policy" },
	{ .name = "dump", .value = "FILE", .help = "warn of members that this fabric lacks" },
	{ 0 },
};

const struct command config_check_command = {
	.name = "config check",
	.arguments = "[FILE]",
	.max_arguments = 1,
	.summary = "Check a configuration and every file that it names",
	.details = "It reads them as ibsmd would. --json adds the options in force.\n",
	.examples = "ibsmctl config check /etc/opensm/opensm.conf\n"
		    "ibsmctl config check --Pconfig partitions.new\n",
	.options = check_options,
	.run = run_check,
};
