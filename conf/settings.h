/* How options were given, in the file or on the command line, and what they come to. */
#ifndef CONF_SETTINGS_H
#define CONF_SETTINGS_H

#include "base/lines.h"
#include "conf/config.h"
#include "conf/option_table.h"

enum { CONFIG_MAX_MEBIBYTES = 64 };

#define NO_FALLBACK_REASON \
	"no_fallback has no effect: a safe engine always runs if the others decline"

/* There is one for each of option_specs. */
struct setting {
	char *text;	   /* NULL unless it was set */
	unsigned int line; /* 0 for the command line */
};

int settings_read(const struct config_source *source, const struct warnings *warnings,
		  struct setting *settings, struct options *options, struct error *error);
void settings_free(struct setting *settings);

const struct setting *settings_find(const struct setting *settings, const char *name);
/* What was set, or else inherited, or else the default. NULL for no value. */
const char *settings_text(const struct setting *settings, const struct option_spec *spec);
/* Sets the error to "[FILE:LINE: ]NAME: REASON", and returns -EINVAL. */
int settings_blame(const struct setting *settings, const char *path, const char *name,
		   const char *reason, struct error *error);

/* Splits a line into `NAME VALUE` or `NAME=VALUE`. NULL if it is only a comment. */
char *setting_split(struct line *line, char **value);
bool setting_means_unset(const struct option_spec *spec, const char *text);
/* Like option_parse(), with a whole message. Sets *text to NULL if it means "not set". */
int setting_parse(const struct option_spec *spec, const char **text, struct options *options,
		  struct error *error);
/* The text to keep for a value that setting_parse() has taken: allocated, or NULL for none. */
char *setting_text_to_keep(const struct option_spec *spec, const char *text,
			   const struct options *options);
void setting_write(FILE *file, const char *name, const char *text);
/* The known option that name may be a misspelling of, or NULL. */
const char *setting_nearest_name(const char *name);

#endif
