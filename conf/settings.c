#include "conf/settings.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/spelling.h"
#include "base/text.h"
#include "conf/secrets.h"
#include "conf/values.h"

struct settings_reader {
	struct setting *settings;
	struct options *options;
	const struct warnings *warnings;
};

char *setting_split(struct line *line, char **value)
{
	char *name = line_without_comment(line), *end = name + strcspn(name, " \t=");
	char *rest = end + strspn(end, " \t");

	*value = value_unquote(text_trim(rest + (*rest == '=')));
	if (!*name)
		return NULL;
	*end = '\0';
	return name;
}

bool setting_means_unset(const struct option_spec *spec, const char *text)
{
	return !strcasecmp(text, "(null)") || (spec->kind == OPTION_TEXT && !*text) ||
	       (spec->unset_text && !strcmp(text, spec->unset_text));
}

int setting_parse(const struct option_spec *spec, const char **text, struct options *options,
		  struct error *error)
{
	struct error why;

	if (setting_means_unset(spec, *text))
		*text = NULL;
	else if (!**text)
		return error_set(error, -EINVAL, "%s needs a value", spec->name);
	if (option_parse(spec, *text, options, &why))
		return error_set(error, -EINVAL, "%s \"%s\": %s", spec->name,
				 spec->kind == OPTION_SECRET ? "..." : secrets_excerpt(*text).text,
				 why.text);
	return 0;
}

char *setting_text_to_keep(const struct option_spec *spec, const char *text,
			   const struct options *options)
{
	if (spec->kind == OPTION_BY_SL)
		return values_by_sl_to_text((const void *)((const char *)options + spec->offset));
	return text ? xstrdup(text) : NULL;
}

void setting_write(FILE *file, const char *name, const char *text)
{
	/* A line for each SL is the only form that OpenSM reads too. */
	for (const char *comma;
	     text && option_spec_find(name)->kind == OPTION_BY_SL && (comma = strchr(text, ','));
	     text = comma + 1)
		fprintf(file, "%s %.*s\n", name, (int)(comma - text), text);
	fprintf(file, text && strchr(text, '#') ? "%s \"%s\"\n" : "%s %s\n", name,
		text ? text : "(null)");
}

const char *setting_nearest_name(const char *name)
{
	struct excerpt stem = secrets_excerpt(name);
	struct spelling spelling = { .typed = stem.text };

	/* A value that sticks to the name is not part of the misspelling. */
	stem.text[strcspn(stem.text, ".:")] = '\0';
	for (size_t i = 0; i < option_spec_count; i++)
		spelling_consider(&spelling, option_specs[i].name);
	for (size_t i = 0; i < inert_option_count; i++)
		spelling_consider(&spelling, inert_options[i].name);
	return spelling.nearest;
}

static int fail_unknown(const char *name, struct error *why)
{
	const char *nearest = setting_nearest_name(name);

	if (nearest)
		return error_set(why, -EINVAL, "unknown option \"%s\"; did you mean %s?",
				 secrets_excerpt(name).text, nearest);
	return error_set(
		why, -EINVAL,
		"unknown option \"%s\"; `ibsmctl config import` converts the files of NVIDIA's manager",
		secrets_excerpt(name).text);
}

static int set_inert(const char *name, const char *text, struct error *remark)
{
	const struct inert_option *option = inert_option_find(name);
	struct error why;

	if (!option)
		return fail_unknown(name, remark);

	int is_default = inert_option_is_default(option, text, &why);

	if (is_default < 0)
		return error_set(remark, -EINVAL, "%s: %s", option->name, why.text);
	if (!is_default)
		error_set(remark, 0, "%s has no effect: %s", option->name, option->reason);
	return 0;
}

/* remark gets the error on failure. On success, it may get a warning. */
static int set(struct settings_reader *reader, const char *name, const char *text,
	       unsigned int line, struct error *remark)
{
	const struct option_spec *spec = option_spec_find(name);

	if (secrets_check_value(name, text, remark))
		return -EINVAL;
	if (!spec)
		return set_inert(name, text, remark);

	struct setting *setting = &reader->settings[spec - option_specs];

	if (setting_parse(spec, &text, reader->options, remark))
		return -EINVAL;
	if (line && setting->text && spec->kind != OPTION_BY_SL &&
	    (!text || strcmp(text, setting->text) != 0))
		error_set(remark, 0, "%s is also set on line %u; this line counts", spec->name,
			  setting->line);
	free(setting->text);
	*setting = (struct setting){ setting_text_to_keep(spec, text, reader->options), line };
	return 0;
}

static int read_line(void *context, struct line *line)
{
	struct settings_reader *reader = context;
	struct error remark = { "" };
	char *value, *name = setting_split(line, &value);

	if (name && set(reader, name, value, line->number, &remark))
		return line_fail(line, "%s", remark.text);
	if (*remark.text)
		line_warn(line, reader->warnings, "%s", remark.text);
	return 0;
}

int settings_read(const struct config_source *source, const struct warnings *warnings,
		  struct setting *settings, struct options *options, struct error *error)
{
	struct settings_reader reader = { settings, options, warnings };
	struct stat status;
	int code = 0;

	if (source->path && !stat(source->path, &status) && S_ISREG(status.st_mode) &&
	    !status.st_size)
		warnings_add(warnings, "%s: the file is empty", source->path);
	if (source->path)
		code = lines_read(source->path, MEBIBYTES(CONFIG_MAX_MEBIBYTES), read_line, &reader,
				  error);
	for (size_t i = 0; !code && i < source->override_count; i++) {
		struct error remark = { "" };

		if (set(&reader, source->overrides[i].name, source->overrides[i].value, 0, &remark))
			return error_set(error, -EINVAL, "%s", remark.text);
		if (*remark.text)
			warnings_add(warnings, "%s", remark.text);
	}
	for (size_t i = 0; !code && i < option_spec_count; i++)
		if (!settings[i].text)
			code = option_parse(&option_specs[i],
					    settings_text(settings, &option_specs[i]), options,
					    error);
	return code;
}

void settings_free(struct setting *settings)
{
	for (size_t i = 0; i < option_spec_count; i++)
		free(settings[i].text);
	free(settings);
}

const struct setting *settings_find(const struct setting *settings, const char *name)
{
	return &settings[option_spec_find(name) - option_specs];
}

const char *settings_text(const struct setting *settings, const struct option_spec *spec)
{
	const struct option_spec *parent = spec->inherits ? option_spec_find(spec->inherits) : spec;
	const char *text = settings[spec - option_specs].text;

	if (!text)
		text = settings[parent - option_specs].text;
	if (!text)
		text = spec->default_text;
	return text ? text : parent->default_text;
}

int settings_blame(const struct setting *settings, const char *path, const char *name,
		   const char *reason, struct error *error)
{
	struct line line = { .path = path,
			     .number = settings_find(settings, name)->line,
			     .error = error };

	if (line.number)
		return line_fail(&line, "%s: %s", name, reason);
	return error_set(error, -EINVAL, "%s: %s", name, reason);
}
