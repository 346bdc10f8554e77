#include "conf/secrets.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "conf/option_table.h"

#define SEPARATORS " \t=:\"'"

/* Shorter runs of the letters a to f occur in words, and shorter numbers are no secret. */
enum { KEY_MIN_DIGITS = 4, KEY_MIN_LETTERS = 6 };

static bool looks_like_key(const char *text)
{
	size_t length = strspn(text, "0123456789abcdefABCDEF");

	if (!strncasecmp(text, "0x", 2) || length >= KEY_MIN_LETTERS)
		return true;
	return length >= KEY_MIN_DIGITS && strcspn(text, "0123456789") < length;
}

/* Where a number follows word at the start of text; NULL if none does. */
static const char *number_after(const char *text, const char *word)
{
	if (strncasecmp(text, word, strlen(word)) != 0)
		return NULL;
	text += strlen(word);
	text += strspn(text, SEPARATORS);
	return isdigit((unsigned char)*text) ? text : NULL;
}

struct excerpt secrets_excerpt(const char *typed)
{
	struct excerpt excerpt;
	const char *end = typed, *number = NULL;

	while (*end && end != number && !looks_like_key(end) &&
	       (size_t)(end - typed) < sizeof(excerpt.text) - sizeof("...")) {
		if (!number)
			number = number_after(end, "key");
		end++;
	}
	snprintf(excerpt.text, sizeof(excerpt.text), "%.*s%s", (int)(end - typed), typed,
		 *end ? "..." : "");
	return excerpt;
}

static bool sets_option(const char *text, const char *name)
{
	for (; *text; text++) {
		const char *number = number_after(text, name);

		/* A file may well be called sm_key2. */
		if (number && (number > text + strlen(name) || looks_like_key(number)))
			return true;
	}
	return false;
}

int secrets_check_value(const char *name, const char *value, struct error *error)
{
	for (size_t i = 0; i < option_spec_count; i++)
		if (option_specs[i].kind == OPTION_SECRET &&
		    sets_option(value, option_specs[i].name))
			return error_set(
				error, -EINVAL,
				"the value of %s runs into a key; give each option on its own",
				secrets_excerpt(name).text);
	return 0;
}
