#include "conf/import_values.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "conf/values.h"

/* For these options, OpenSM replaces a value that is too large with its default. */
#define CHECKED_BY_OPENSM \
	"lmc|sm_priority|sm_sl|force_link_speed|force_link_speed_ext|force_link_width|fdr10|max_wire_smps|log_flags"

enum { FALLBACK_PROTECTION_LEVEL = 2 };

/* Reads a number as OpenSM does: a leading 0 means octal. */
static bool read_number(const char *text, unsigned long long *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 0);
	return (isdigit((unsigned char)*text) || *text == '+') && !errno && !*end;
}

static char *nearest_number(const struct option_spec *spec, const char *text)
{
	unsigned long long number;
	unsigned int position;

	if (!read_number(text, &number))
		return NULL;
	if (spec->kind != OPTION_NUMBER)
		return xasprintf("0x%llx", number);
	if (number > spec->max && !strcmp(spec->name, "m_key_protection_level"))
		number = FALLBACK_PROTECTION_LEVEL;
	if (number > spec->max && (!value_choice(spec->name, CHECKED_BY_OPENSM, &position, NULL) ||
				   !strncmp(spec->name, "qos_", strlen("qos_"))))
		return NULL;
	return number < spec->min ? NULL : xasprintf("%llu", MIN(number, spec->max));
}

/* OpenSM takes any separator, and ignores entries past the end of the table. */
static char *nearest_table(const char *text, bool has_pairs)
{
	unsigned int limit = has_pairs ? 2 * VLARB_MAX_ENTRIES : SL_COUNT, count = 0;
	struct error list = { "" };

	for (char *end; count < limit && isdigit((unsigned char)*text); count++) {
		unsigned long number = strtoul(text, &end, 0);
		bool is_weight = has_pairs && count % 2;

		error_set(&list, 0, "%s%s%lu", list.text,
			  is_weight ? ":" :
			  count	    ? "," :
				      "",
			  MIN(number, UINT8_MAX));
		text = end + strspn(end, " \t,;:");
	}
	return count ? xstrdup(list.text) : NULL;
}

char *import_nearest_value(const struct option_spec *spec, const char *text)
{
	switch (spec->kind) {
	case OPTION_NUMBER:
	case OPTION_GUID:
	case OPTION_SECRET:
		return nearest_number(spec, text);
	case OPTION_VLARB:
	case OPTION_SL2VL:
		return nearest_table(text, spec->kind == OPTION_VLARB);
	default:
		return NULL;
	}
}
