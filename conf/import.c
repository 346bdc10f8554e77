#include "conf/import.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "conf/import_features.h"
#include "conf/import_values.h"
#include "conf/secrets.h"
#include "conf/settings.h"
#include "conf/values.h"

enum { MAX_NOTES = 10000 };

/* OpenSM reads "true" as FALSE. These stay FALSE, since turning them on could do harm. */
#define HARMFUL_FLAGS "no_partition_enforcement|reassign_lids|disable_multicast|sm_inactive"

struct importer {
	struct import *import;
	struct options options;
	bool (*is_engine)(const char *name);
	unsigned int line;
	unsigned int subnet_list_line; /* of enable_subnet_lst, if that is on */
};

static bool is_among(const char *text, const char *choices)
{
	unsigned int position;

	return !value_choice(text, choices, &position, NULL);
}

static void note(struct importer *importer, const char *option, enum import_verdict verdict,
		 const char *format, ...) __attribute__((format(printf, 4, 5)));

static void note(struct importer *importer, const char *option, enum import_verdict verdict,
		 const char *format, ...)
{
	struct import *import = importer->import;
	struct error reason;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason.text, sizeof(reason.text), format, arguments);
	va_end(arguments);

	/* Drop the option's name from the start of the reason, since the note has it already. */
	size_t skipped = strncmp(reason.text, option, strlen(option)) != 0 ? 0 : strlen(option);
	size_t joint = strspn(reason.text + skipped, ": ");
	struct import_note added = { xstrdup(secrets_excerpt(option).text),
				     xstrdup(reason.text + (joint ? skipped + joint : 0)),
				     importer->line, verdict };

	text_make_printable(added.option);
	text_make_printable(added.reason);
	*ARRAY_PUSH(import->notes, import->note_count, import->note_capacity) = added;
}

static struct setting *setting_of(const struct import *import, const char *name)
{
	return &import->settings[option_spec_find(name) - option_specs];
}

static int store(struct importer *importer, const struct option_spec *spec, const char *text,
		 struct error *why)
{
	struct setting *setting = setting_of(importer->import, spec->name);

	if (setting_parse(spec, &text, &importer->options, why))
		return -EINVAL;
	free(setting->text);
	*setting = (struct setting){ setting_text_to_keep(spec, text, &importer->options),
				     importer->line };
	return 0;
}

static void keep(struct importer *importer, const char *name, const char *text)
{
	const struct option_spec *spec = option_spec_find(name);
	struct error why;

	if (!store(importer, spec, text, &why))
		return;

	char *nearest = import_nearest_value(spec, text);

	if (nearest && !store(importer, spec, nearest, NULL))
		note(importer, name, IMPORT_CHANGED, "%s; it is now %s", why.text,
		     spec->kind == OPTION_SECRET ? "as OpenSM read it" : nearest);
	else
		note(importer, name, IMPORT_CHANGED, "%s; the line is left out", why.text);
	free(nearest);
}

static void convert_engines(struct importer *importer, const char *option, char *list)
{
	struct error kept = { "" };

	for (char *name; (name = value_next_item(&list, ", \t")) &&
			 importer->import->note_count <= MAX_NOTES;) {
		if (!strncasecmp(name, "ar_", strlen("ar_")) || is_among(name, "dfp|dfp2|kdor-hc"))
			note(importer, option, IMPORT_UNSUPPORTED,
			     "ibsmd has no adaptive routing: routes are fixed, and auto chooses them");
		else if (is_among(name, "chain|pqft"))
			note(importer, option, IMPORT_UNSUPPORTED,
			     "ibsmd has no such engine; auto chooses one");
		else if (is_among(name, "no_fallback"))
			note(importer, option, IMPORT_UNNEEDED, NO_FALLBACK_REASON);
		else if (!importer->is_engine(name) && !is_among(name, "(null)"))
			note(importer, option, IMPORT_CHANGED,
			     "there is no engine \"%s\"; it is left out",
			     secrets_excerpt(name).text);
		else if (importer->is_engine(name) && strlen(kept.text) < sizeof(kept.text) / 2)
			error_set(&kept, 0, "%s%s%s", kept.text, *kept.text ? "," : "", name);
		if (is_among(name, "lash|dfsssp|torus-2QoS"))
			keep(importer, "routing_vls", "8");
	}
	keep(importer, option, kept.text);
}

/* OpenSM takes every word but TRUE for FALSE. */
static void convert_flag(struct importer *importer, const char *name, const char *text)
{
	bool is_on = false;

	if (value_flag(text, &is_on, NULL) || !is_on || !strcmp(text, "TRUE")) {
		keep(importer, name, text);
	} else if (is_among(name, HARMFUL_FLAGS)) {
		note(importer, name, IMPORT_CHANGED, "OpenSM read \"%s\" as FALSE, and so it stays",
		     text);
		keep(importer, name, "FALSE");
	} else {
		note(importer, name, IMPORT_CHANGED, "OpenSM read \"%s\" as FALSE; it is now TRUE",
		     text);
		keep(importer, name, "TRUE");
	}
}

/* The service's sandbox lets it write its log and subnet.lst in one folder only. */
static void convert_written_file(struct importer *importer, const struct option_spec *spec,
				 const char *path)
{
	static const char folder[] = LOCALSTATEDIR "/log/ibsm/";
	struct error moved;

	if (*path != '/' || setting_means_unset(spec, path) || !strncmp(path, "/dev/", 5) ||
	    !strncmp(path, folder, strlen(folder))) {
		keep(importer, spec->name, path);
		return;
	}
	error_set(&moved, 0, "%s%s", folder, strrchr(path, '/') + 1);
	note(importer, spec->name, IMPORT_CHANGED,
	     "the service cannot write %s, and writes %s instead", path, moved.text);
	keep(importer, spec->name, moved.text);
}

static void convert_known(struct importer *importer, const struct option_spec *spec, char *text)
{
	if (!strcmp(spec->name, "routing_engine"))
		convert_engines(importer, spec->name, text);
	else if (!strcmp(spec->name, "log_file") || !strcmp(spec->name, "subnet_lst_file"))
		convert_written_file(importer, spec, text);
	else if (!strcmp(spec->name, "fdr10") && is_among(text, "255|0xff"))
		note(importer, spec->name, IMPORT_UNNEEDED,
		     "255 is a value of NVIDIA's manager only");
	else if (spec->kind == OPTION_FLAG)
		convert_flag(importer, spec->name, text);
	else
		keep(importer, spec->name, text);
}

static bool has_content(const char *path)
{
	struct stat status;

	return !stat(path, &status) && status.st_size;
}

static void convert_inert(struct importer *importer, const struct inert_option *option,
			  const char *text)
{
	struct error why;
	int is_default = inert_option_is_default(option, text, &why);

	/* A file at its default path is in force as soon as it exists. */
	if (is_default > 0 && option->is_missing_feature && *text == '/')
		is_default = !has_content(text);
	if (is_default < 0)
		note(importer, option->name, IMPORT_CHANGED, "%s; the line is left out", why.text);
	/* For nue, 0 means as many as the fabric has. */
	else if (!is_default && !strcmp(option->name, "nue_max_num_vls"))
		keep(importer, "routing_vls", strcmp(text, "0") != 0 ? text : "8");
	else if (!is_default)
		note(importer, option->name,
		     option->is_missing_feature ? IMPORT_UNSUPPORTED : IMPORT_UNNEEDED, "%s",
		     option->reason);
}

static bool seems_to_turn_on(const char *name, const char *text)
{
	if (strcasestr(name, "enable") || strcasestr(name, "_file") || strcasestr(name, "protect"))
		return *text && !is_among(text, "0|FALSE|(null)");
	return is_among(text, "TRUE");
}

/* A misspelt option of ibsmd is worth a warning, since its author meant it to count. */
static enum import_verdict verdict_on_unknown(const char *name, const char *text,
					      const char *nearest)
{
	if (seems_to_turn_on(name, text))
		return IMPORT_UNSUPPORTED;
	return nearest || !*text ? IMPORT_CHANGED : IMPORT_UNNEEDED;
}

static void convert_foreign(struct importer *importer, const char *name, const char *text)
{
	const struct foreign_option *option = foreign_option_find(name);
	const char *lack = option ? foreign_option_lack(option, text) : NULL;
	const char *nearest = option ? NULL : setting_nearest_name(name);

	if (!strcasecmp(name, "routing_threads_num"))
		keep(importer, "routing_threads", text);
	else if (!strcasecmp(name, "enable_subnet_lst"))
		importer->subnet_list_line = is_among(text, "TRUE") ? importer->line : 0;
	else if (lack)
		note(importer, name, IMPORT_UNSUPPORTED, "ibsmd has no %s", lack);
	else if (option && !option->lack)
		note(importer, name, IMPORT_UNNEEDED, "not an option of ibsmd");
	else if (!option)
		note(importer, name, verdict_on_unknown(name, text, nearest),
		     "ibsmd does not know this option%s%s", nearest ? "; the nearest is " : "",
		     nearest ? nearest : "");
}

static int convert_line(void *context, struct line *line)
{
	struct importer *importer = context;
	char *text, *name = setting_split(line, &text);
	struct error why;

	importer->line = line->number;
	if (!name)
		return 0;
	if (secrets_check_value(name, text, &why))
		note(importer, name, IMPORT_CHANGED, "%s; the line is left out", why.text);
	else if (option_spec_find(name))
		convert_known(importer, option_spec_find(name), text);
	else if (inert_option_find(name))
		convert_inert(importer, inert_option_find(name), text);
	else
		convert_foreign(importer, name, text);
	if (importer->import->note_count > MAX_NOTES)
		return line_fail(line, "this is not a subnet manager's configuration");
	return 0;
}

/* The routing engine "file" is of no use without an lfts_file. */
static void drop_file_engine(struct importer *importer)
{
	struct setting *engines = setting_of(importer->import, "routing_engine");
	struct error kept = { "" };

	if (!engines->text || setting_of(importer->import, "lfts_file")->text)
		return;
	importer->line = engines->line;
	for (char *rest = engines->text, *name; (name = value_next_item(&rest, ","));)
		if (is_among(name, "file"))
			note(importer, "routing_engine", IMPORT_CHANGED,
			     "the engine file has no lfts_file; it is left out");
		else
			error_set(&kept, 0, "%s%s%s", kept.text, *kept.text ? "," : "", name);
	keep(importer, "routing_engine", kept.text);
}

/* NVIDIA's manager has a flag for subnet.lst and a default path. ibsmd needs the path. */
static void name_subnet_list(struct importer *importer)
{
	static const char path[] = LOCALSTATEDIR "/log/ibsm/subnet.lst";

	if (!importer->subnet_list_line || setting_of(importer->import, "subnet_lst_file")->text)
		return;
	importer->line = importer->subnet_list_line;
	note(importer, "enable_subnet_lst", IMPORT_CHANGED,
	     "it is now subnet_lst_file %s; give that path to whatever reads the file", path);
	keep(importer, "subnet_lst_file", path);
}

int import_read(const char *path, bool (*is_engine)(const char *name), struct import *import,
		struct error *error)
{
	struct importer importer = { .import = import, .is_engine = is_engine };

	*import = (struct import){ .settings = xcalloc(option_spec_count, sizeof(struct setting)) };

	int code =
		lines_read(path, MEBIBYTES(CONFIG_MAX_MEBIBYTES), convert_line, &importer, error);

	if (code)
		import_release(import);
	else
		name_subnet_list(&importer);
	options_release(&importer.options);
	return code;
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

static bool is_written(const struct import *import, size_t option)
{
	const char *text = import->settings[option].text;

	return text && !is_default(&option_specs[option], text);
}

static void ignore_warning(void *context, const char *text)
{
}

static int try_loading(const struct import *import, const char **culprit, struct error *error)
{
	struct config_override *overrides = xcalloc(option_spec_count, sizeof(*overrides));
	struct config_source source = { .overrides = overrides };
	const struct config *config = NULL;

	for (size_t i = 0; i < option_spec_count; i++)
		if (is_written(import, i))
			overrides[source.override_count++] =
				(struct config_override){ option_specs[i].name,
							  import->settings[i].text };

	int code = config_load_blaming(&source, &(struct warnings){ ignore_warning, NULL }, &config,
				       culprit, error);

	config_unref(config);
	free(overrides);
	return code;
}

/*
 * Drops an option that keeps the file from loading. False if that cannot help, or is not safe. The
 * partition file is dropped only if it is missing: OpenSM then ran without one too.
 */
static bool leave_out(struct importer *importer, const char *name, const char *why)
{
	struct setting *setting = setting_of(importer->import, name);
	bool is_missing = setting->text && access(setting->text, F_OK) && errno == ENOENT;
	bool is_hint =
		is_among(name, "root_guid_file|cn_guid_file|io_guid_file|guid_routing_order_file");
	/* A file at the default path would be read even without its option. */
	bool needs_stand_in = is_among(name, "qos_policy_file|prefix_routes_file") &&
			      !access(option_spec_find(name)->default_text, F_OK);
	bool is_feature = is_among(name, "m_key_per_port|prefix_routes_file");

	if (!strcmp(name, "partition_config_file") ? !is_missing :
						     !setting->text && !needs_stand_in)
		return false;
	importer->line = setting->line;
	note(importer, name, is_feature ? IMPORT_UNSUPPORTED : IMPORT_CHANGED,
	     "%s; the option is left out%s", why, is_hint ? ", and no engine needs it" : "");
	keep(importer, name, needs_stand_in ? "/dev/null" : "(null)");
	return true;
}

int import_make_loadable(struct import *import, struct error *error)
{
	struct importer importer = { .import = import };
	int code = 0;

	for (size_t tries = 0; tries < option_spec_count; tries++) {
		const char *culprit = NULL;

		code = try_loading(import, &culprit, error);
		if (!code || !culprit || !leave_out(&importer, culprit, error->text))
			break;
	}
	drop_file_engine(&importer);
	options_release(&importer.options);
	return code;
}

static void write_notes(FILE *file, const struct import *import, enum import_verdict verdict,
			const char *heading)
{
	for (size_t i = 0; i < import->note_count; i++) {
		const struct import_note *note = &import->notes[i];

		if (note->verdict != verdict)
			continue;
		fprintf(file, "%s#   line %u, %s: %s\n", heading, note->line, note->option,
			note->reason);
		heading = "";
	}
}

char *import_text(const struct import *import, bool lists_unneeded)
{
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	fputs("# For ibsmd: see ibsmd.conf(5). Options that are at their defaults are left out.\n",
	      file);
	write_notes(file, import, IMPORT_UNSUPPORTED,
		    "\n# WARNING: the old file uses what ibsmd lacks.\n");
	write_notes(file, import, IMPORT_CHANGED,
		    "\n# Changed or left out, since ibsmd could not use them:\n");
	fputc('\n', file);
	for (size_t i = 0; i < option_spec_count; i++)
		if (is_written(import, i))
			setting_write(file, option_specs[i].name, import->settings[i].text);
	if (lists_unneeded)
		write_notes(file, import, IMPORT_UNNEEDED, "\n# Dropped from the old file:\n");
	fclose(file);
	return text;
}

bool import_has_secret(const struct import *import)
{
	for (size_t i = 0; i < option_spec_count; i++)
		if (option_specs[i].kind == OPTION_SECRET && is_written(import, i))
			return true;
	return false;
}

void import_release(struct import *import)
{
	for (size_t i = 0; i < import->note_count; i++) {
		free(import->notes[i].option);
		free(import->notes[i].reason);
	}
	free(import->notes);
	settings_free(import->settings);
}
