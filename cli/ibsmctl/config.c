#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/common/output.h"
#include "cli/ibsmctl/commands.h"
#include "conf/import.h"
#include "conf/settings.h"
#include "conf/values.h"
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
				options->node_name_map_name,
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

static int run_check(const struct invocation *call)
{
	struct config_override overrides[3];
	struct config_source source = { call->arguments[0], overrides,
					gather_overrides(call, overrides) };
	const struct config *config = NULL;
	struct error error;

	if (!source.path && !source.override_count)
		return command_misused(call, "name a file to check");

	json_t *report = json_pack("{s:b, s:n, s:[]}", "valid", false, "error", "warnings");
	struct warnings warnings = { collect_warning, json_object_get(report, "warnings") };
	int code = config_load(&source, &warnings, &config, &error);

	if (!code)
		code = routing_options_check(config, &error);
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

static json_t *list_notes(const struct import *import)
{
	json_t *list = json_array();

	for (const struct import_note *note = import->notes;
	     note != import->notes + import->note_count; note++)
		json_array_append_new(list,
				      json_pack("{s:s, s:i, s:s, s:b}", "option", note->option,
						"line", (int)note->line, "reason", note->reason,
						"missing_feature", note->is_missing_feature));
	return list;
}

static void print_import(const struct import *import, const char *path)
{
	char *copy = xstrdup(import->text), *rest = copy;
	size_t dropped = 0;

	for (const char *line; (line = strsep(&rest, "\n")) && rest;)
		output_line("%s", line);
	free(copy);
	fflush(stdout);
	for (size_t i = 0; i < import->note_count; i++) {
		const struct import_note *note = &import->notes[i];

		if (note->is_missing_feature)
			log_warning("%s:%u: NOT SUPPORTED: %s: %s", path, note->line, note->option,
				    note->reason);
		else
			dropped++;
	}
	if (dropped)
		log_notice("options dropped: %zu; they are listed at the end of the new file",
			   dropped);
}

static int run_import(const struct invocation *call)
{
	struct import import;
	struct error error;
	int code = import_config(call->arguments[0], &import, &error);

	if (code)
		return command_fail(code == -EINVAL ? EXIT_UNSOUND : EXIT_TROUBLE, "%s",
				    error.text);
	if (call->json)
		output_json(json_pack("{s:s?, s:o}", "config", import.text, "dropped",
				      list_notes(&import)));
	else
		print_import(&import, call->arguments[0]);
	import_release(&import);
	return EXIT_SOUND;
}

const struct command config_import_command = {
	.name = "config import",
	.arguments = "FILE",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "Convert the configuration of OpenSM or of NVIDIA's manager",
	.details =
		"Prints the new file, which lists what was dropped. Features that the site uses\n"
		"and ibsmd lacks are also named on standard error. The output holds the keys.\n",
	.examples = "ibsmctl config import /etc/opensm/opensm.conf >ibsmd.conf\n",
	.run = run_import,
};
