#include "conf/import.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "conf/secrets.h"
#include "conf/settings.h"
#include "conf/values.h"

enum { MAX_NOTES = 10000 };

struct importer {
	struct import *import;
	size_t capacity;
	struct setting *settings;
	struct options options;
	const struct line *line;
};

/* Options of NVIDIA's manager that turn on what ibsmd lacks, and the values that do not. */
static const struct feature {
	const char *option, *off, *lack;
} features[] = {
	{ "virt_enabled", "0|1", "virtual ports: SR-IOV guests that use them get no address" },
	{ "sharp_enabled", "0|1", "SHARP support: it does not enable aggregation nodes" },
	{ "mlnx_congestion_control", "0|1", "congestion control" },
	{ "pgrp_policy_file", "(null)", "routing chains" },
	{ "topo_policy_file", "(null)", "routing chains" },
	{ "rch_policy_file", "(null)", "routing chains" },
	{ "enhanced_qos_policy_file", "(null)", "rate limits for virtual ports" },
	{ "tenants_policy_enabled", "FALSE", "tenant policies; use partitions" },
	{ "router_policy_enabled", "FALSE", "paths to other subnets" },
	{ "rtr_aguid_enable", "0", "paths to other subnets" },
	{ "topo_config_enabled", "FALSE", "enforced topology; ibsmctl diff finds miscabling" },
	{ "held_back_sw_file", "(null)", "list of switches to hold back; use ibsmctl drain" },
	{ "hm_ports_health_policy_file", "(null)", "health policy file; use ibsmctl drain" },
	{ "fast_recovery_enabled", "0|1", "fast recovery in the switches" },
	{ "sa_enhanced_trust_model", "FALSE", "enhanced trust model" },
	{ "service_name2key_map_file", "(null)", "map of service keys" },
	{ "cc_key_enable", "0|1", "keys but M_Key, SM_Key and SA_Key" },
	{ "vs_key_enable", "0|1", "keys but M_Key, SM_Key and SA_Key" },
	{ "n2n_key_enable", "0|1", "keys but M_Key, SM_Key and SA_Key" },
	{ "max_op_vls_ca", "0", "VL limit for one kind of port; use max_op_vls" },
	{ "max_op_vls_sw", "0", "VL limit for one kind of port; use max_op_vls" },
	{ "max_op_vls_rtr", "0", "VL limit for one kind of port; use max_op_vls" },
	{ "plugin_name", "(null)", "plug-ins, and so no link to UFM" },
};

static bool is_among(const char *text, const char *choices)
{
	unsigned int position;

	return !value_choice(text, choices, &position, NULL);
}

static int note(struct importer *importer, const char *option, bool is_missing_feature,
		const char *reason)
{
	struct import *import = importer->import;
	struct import_note added = { xstrdup(secrets_excerpt(option).text), xstrdup(reason),
				     importer->line->number, is_missing_feature };

	text_make_printable(added.option);
	text_make_printable(added.reason);
	*ARRAY_PUSH(import->notes, import->note_count, importer->capacity) = added;
	if (import->note_count > MAX_NOTES)
		return line_fail(importer->line, "this is not a subnet manager's configuration");
	return 0;
}

static int keep(struct importer *importer, const struct option_spec *spec, const char *text)
{
	struct setting *setting = &importer->settings[spec - option_specs];
	struct error why;

	if (setting_parse(spec, &text, &importer->options, &why))
		return line_fail(importer->line, "%s", why.text);
	free(setting->text);
	setting->text = text ? xstrdup(text) : NULL;
	return 0;
}

static int convert_engines(struct importer *importer, const struct option_spec *spec, char *list)
{
	struct error kept = { "" };
	int code = 0;

	for (char *name; !code && (name = value_next_item(&list, ", \t"));) {
		if (!strncasecmp(name, "ar_", strlen("ar_")) || is_among(name, "dfp|dfp2|kdor-hc"))
			code = note(
				importer, spec->name, true,
				"ibsmd has no adaptive routing: routes are fixed, and auto chooses them");
		else if (is_among(name, "chain|pqft"))
			code = note(importer, spec->name, true,
				    "ibsmd has no such engine; auto chooses one");
		else if (is_among(name, "no_fallback"))
			code = note(importer, spec->name, false, NO_FALLBACK_REASON);
		else
			error_set(&kept, 0, "%s%s%s", kept.text, *kept.text ? "," : "", name);
		if (!code && is_among(name, "lash|dfsssp|torus-2QoS"))
			code = keep(importer, option_spec_find("routing_vls"), "8");
	}
	return code ? code : keep(importer, spec, kept.text);
}

/* The service's sandbox lets it write logs in one folder only. */
static int convert_log_file(struct importer *importer, const struct option_spec *spec,
			    const char *path)
{
	static const char folder[] = LOCALSTATEDIR "/log/ibsm/";
	struct error moved, reason;

	if (*path != '/' || setting_means_unset(spec, path) || !strncmp(path, "/dev/", 5) ||
	    !strncmp(path, folder, strlen(folder)))
		return keep(importer, spec, path);
	error_set(&moved, 0, "%s%s", folder, strrchr(path, '/') + 1);
	error_set(&reason, 0, "the service cannot write %s, and logs to %s instead", path,
		  moved.text);
	int code = note(importer, spec->name, false, reason.text);

	return code ? code : keep(importer, spec, moved.text);
}

static int convert_known(struct importer *importer, const struct option_spec *spec, char *text)
{
	struct error reason;

	if (!strcmp(spec->name, "routing_engine"))
		return convert_engines(importer, spec, text);
	if (!strcmp(spec->name, "log_file"))
		return convert_log_file(importer, spec, text);
	if (!strcmp(spec->name, "fdr10") && is_among(text, "255|0xff"))
		return note(importer, spec->name, false, "255 is a value of NVIDIA's manager only");
	if (is_among(spec->name, "root_guid_file|cn_guid_file|io_guid_file") &&
	    !setting_means_unset(spec, text) && access(text, F_OK) && errno == ENOENT) {
		error_set(&reason, 0, "%s does not exist here, and no engine needs it", text);
		return note(importer, spec->name, false, reason.text);
	}
	return keep(importer, spec, text);
}

static int convert_inert(struct importer *importer, const struct inert_option *option,
			 const char *text)
{
	struct error why;
	int is_default = inert_option_is_default(option, text, &why);

	if (is_default < 0)
		return line_fail(importer->line, "%s: %s", option->name, why.text);
	if (is_default)
		return 0;
	/* For nue, 0 means as many as the fabric has. */
	if (!strcmp(option->name, "nue_max_num_vls"))
		return keep(importer, option_spec_find("routing_vls"),
			    strcmp(text, "0") != 0 ? text : "8");
	return note(importer, option->name, option->is_missing_feature, option->reason);
}

static int convert_unknown(struct importer *importer, const char *name, const char *text)
{
	struct error reason;

	if (!strcasecmp(name, "routing_threads_num"))
		return keep(importer, option_spec_find("routing_threads"), text);
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		if (!strcasecmp(name, features[i].option)) {
			error_set(&reason, 0, "ibsmd has no %s", features[i].lack);
			return is_among(text, features[i].off) ?
				       0 :
				       note(importer, name, true, reason.text);
		}

	const char *nearest = setting_nearest_name(name);

	error_set(&reason, 0, "not an option of ibsmd%s%s", nearest ? "; the nearest is " : "",
		  nearest ? nearest : "");
	return note(importer, name, false, reason.text);
}

static int convert_line(void *context, struct line *line)
{
	struct importer *importer = context;
	char *text, *name = setting_split(line, &text);
	struct error why;

	importer->line = line;
	if (!name)
		return 0;
	if (secrets_check_value(name, text, &why))
		return line_fail(line, "%s", why.text);
	if (option_spec_find(name))
		return convert_known(importer, option_spec_find(name), text);
	if (inert_option_find(name))
		return convert_inert(importer, inert_option_find(name), text);
	return convert_unknown(importer, name, text);
}

static bool is_default(const struct option_spec *spec, const char *text)
{
	uint64_t number, usual;

	if (!spec->default_text)
		return false;
	if (text_to_unsigned(text, UINT64_MAX, &number) &&
	    text_to_unsigned(spec->default_text, UINT64_MAX, &usual))
		return number == usual;
	if (spec->kind != OPTION_TEXT)
		return !strcasecmp(text, spec->default_text);
	return !strcmp(text, spec->default_text) ||
	       (is_opensm_default_path(text, spec->default_text) && access(text, F_OK) &&
		errno == ENOENT);
}

static void write_notes(FILE *file, const struct import *import, bool missing_features,
			const char *heading)
{
	for (size_t i = 0; i < import->note_count; i++) {
		const struct import_note *note = &import->notes[i];

		if (note->is_missing_feature != missing_features)
			continue;
		fprintf(file, "%s#   line %u, %s: %s\n", heading, note->line, note->option,
			note->reason);
		heading = "";
	}
}

static void write_file(FILE *file, const struct importer *importer)
{
	fputs("# For ibsmd: see ibsmd.conf(5). Options that are at their defaults are left out.\n",
	      file);
	write_notes(file, importer->import, true,
		    "\n# WARNING: the old file uses what ibsmd lacks.\n");
	fputc('\n', file);
	for (size_t i = 0; i < option_spec_count; i++) {
		const char *text = importer->settings[i].text;

		if (text && !is_default(&option_specs[i], text))
			setting_write(file, option_specs[i].name, text);
	}
	write_notes(file, importer->import, false, "\n# Dropped from the old file:\n");
}

int import_config(const char *path, struct import *import, struct error *error)
{
	struct importer importer = { .import = import,
				     .settings =
					     xcalloc(option_spec_count, sizeof(struct setting)) };
	size_t size;

	*import = (struct import){ 0 };

	int code =
		lines_read(path, MEBIBYTES(CONFIG_MAX_MEBIBYTES), convert_line, &importer, error);

	if (code) {
		import_release(import);
	} else {
		FILE *file = open_memstream(&import->text, &size);

		write_file(file, &importer);
		fclose(file);
	}
	options_release(&importer.options);
	settings_free(importer.settings);
	return code;
}

void import_release(struct import *import)
{
	for (size_t i = 0; i < import->note_count; i++) {
		free(import->notes[i].option);
		free(import->notes[i].reason);
	}
	free(import->notes);
	free(import->text);
}
