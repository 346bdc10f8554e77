#include "fabric/host_list.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/scan.h"

#define DIGITS "0123456789"
#define NOT_A_DIGIT "[!0-9]"

enum { MAX_NAME_BYTES = 255 };

struct expansion {
	const char *item;
	char name[MAX_NAME_BYTES + 1];
	int (*take)(void *context, const char *name);
	void *context;
	struct error *error;
};

size_t host_list_item_length(const char *text)
{
	bool in_brackets = false;
	size_t length = 0;

	for (; text[length] && text[length] != '\n'; length++) {
		if (text[length] == ',' && !in_brackets)
			break;
		if (text[length] == '[' || text[length] == ']')
			in_brackets = text[length] == '[';
	}
	return length;
}

/* The opening bracket of the next list of numbers, or NULL. */
static const char *find_list(const char *text)
{
	for (const char *open = strchr(text, '['); open; open = strchr(open + 1, '['))
		if (isdigit((unsigned char)open[1]) &&
		    open[1 + strspn(open + 1, DIGITS ",- ")] == ']')
			return open;
	return NULL;
}

bool host_list_has_lone_number(const char *item)
{
	for (const char *open = find_list(item); open; open = find_list(open + 1)) {
		size_t digits = strspn(open + 1, DIGITS);

		if (digits > 1 && open[1 + digits] == ']')
			return true;
	}
	return false;
}

static bool is_shell_class(const char *open)
{
	return open[2] == ']' || (open[2] == '-' && open[4] == ']');
}

static int expand_from(struct expansion *expansion, size_t length, const char *rest);

static int expand_after_number(struct expansion *expansion, size_t length, const char *open,
			       const char *rest)
{
	if (*rest != '*' || is_shell_class(open))
		return expand_from(expansion, length, rest);

	int code = expand_from(expansion, length, rest + 1);

	strcpy(expansion->name + length, NOT_A_DIGIT);
	return code ? code : expand_from(expansion, length + strlen(NOT_A_DIGIT), rest);
}

/* The first number's leading zeros give the width of all. */
static bool scan_range(const char **cursor, uint64_t *first, uint64_t *last, int *width)
{
	*width = (int)strspn(scan_blanks(*cursor), DIGITS);
	if (!scan_decimal(cursor, first))
		return false;
	*last = *first;
	if (scan_text(cursor, "-") && !scan_decimal(cursor, last))
		return false;
	return *first <= *last && *last < UINT64_MAX &&
	       (scan_text(cursor, ",") || *scan_blanks(*cursor) == ']');
}

static int expand_from(struct expansion *expansion, size_t length, const char *rest)
{
	const char *open = find_list(rest);
	size_t literal = open ? (size_t)(open - rest) : strlen(rest);
	int code = 0, width;

	memcpy(expansion->name + length, rest, literal);
	length += literal;
	expansion->name[length] = '\0';
	if (!open)
		return expansion->take(expansion->context, expansion->name);
	rest = strchr(open, ']') + 1;
	for (const char *at = open + 1; !code && !scan_text(&at, "]");) {
		uint64_t first, last;

		if (!scan_range(&at, &first, &last, &width))
			return error_set(expansion->error, -EINVAL,
					 "\"%s\": expected rising ranges, as in node[01-12,20]",
					 expansion->item);
		for (uint64_t number = first; !code && number <= last; number++) {
			int digits =
				snprintf(expansion->name + length, sizeof(expansion->name) - length,
					 "%0*" PRIu64, width, number);

			code = expand_after_number(expansion, length + (size_t)digits, open, rest);
		}
	}
	return code;
}

/*
 * An upper bound on the length of the names that item expands to. Runs of blanks in its lists count
 * too, to limit them: they would be scanned again for every name.
 */
static size_t longest_name(const char *item)
{
	size_t length = 0;

	for (const char *open; (open = find_list(item));) {
		size_t widest = 0;

		length += (size_t)(open - item) + strlen(NOT_A_DIGIT);
		for (item = open; *item != ']';) {
			size_t digits = strspn(++item, DIGITS);

			widest = digits > widest ? digits : widest;
			length += item[0] == ' ' && item[1] == ' ';
			item += digits;
		}
		length += widest;
		item++;
	}
	return length + strlen(item);
}

int host_list_expand(const char *item, int (*take)(void *context, const char *name), void *context,
		     struct error *error)
{
	struct expansion expansion = {
		.item = item, .take = take, .context = context, .error = error
	};

	if (longest_name(item) > MAX_NAME_BYTES)
		return error_set(error, -E2BIG, "\"%.40s...\" is too long for a name", item);
	return expand_from(&expansion, 0, item);
}
