#include "conf/prefix_routes.h"

#include <arpa/inet.h>
#include <endian.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/lines.h"
#include "base/scan.h"
#include "conf/values.h"

#define SEPARATORS " \t,;"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)

enum { MAX_ROUTES = 65536, MAX_MEBIBYTES = 16, MAX_TITLE_LINES = 10, LONGEST_HEX_WORD = 7 };

struct route_reader {
	struct prefix_routes routes;
	size_t capacity;
	uint64_t own_prefix;
	const struct warnings *warnings;
	unsigned int title_lines;
};

/* As in OpenSM, a number is hexadecimal with or without 0x. */
static bool read_plain_value(const char *word, uint64_t *value)
{
	*value = 0;
	return !strcmp(word, "*") || (scan_hex(&word, value) && !*word);
}

static bool read_guid(const char *word, uint64_t *guid)
{
	return strchr(word, ':') ? !value_guid(word, guid, NULL) : read_plain_value(word, guid);
}

/* Also as the first half of a GID: fec0:0:0:1, fec0:0:0:1:: or fec0:0:0:1::/64. */
static bool read_prefix(char *word, uint64_t *prefix)
{
	char address[INET6_ADDRSTRLEN + sizeof("::")];
	uint64_t halves[2];

	if (!strchr(word, ':'))
		return read_plain_value(word, prefix);

	const char *length = value_split(word, "/");

	snprintf(address, sizeof(address), "%s::", word);
	if ((length && strcmp(length, "64") != 0) ||
	    (inet_pton(AF_INET6, word, halves) != 1 && inet_pton(AF_INET6, address, halves) != 1))
		return false;
	*prefix = be64toh(halves[0]);
	return *prefix && !halves[1];
}

/* Link-local and site-local prefixes start with fe8 to fef, and no vendor's GUIDs do. */
static bool looks_like_prefix(uint64_t value)
{
	return value >> 55 == LINK_LOCAL_PREFIX >> 55;
}

/* A title or a row of headings has nothing that could be a mistyped prefix or GUID. */
static bool is_title(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at == '*' || !strncasecmp(at, "0x", 2) || !strncmp(at, "::", 2) ||
		    strspn(at, HEX_DIGITS) > LONGEST_HEX_WORD)
			return false;
	return text[strspn(text, HEX_DIGITS SEPARATORS ":\"'")];
}

static void warn_if_unused(const struct route_reader *reader, const struct line *line,
			   uint64_t prefix)
{
	if (prefix && (prefix == reader->own_prefix || prefix == LINK_LOCAL_PREFIX))
		line_warn(line, reader->warnings,
			  "this prefix is the subnet's own, so the line has no effect");
	else if (prefix && prefix <= UINT16_MAX)
		line_warn(line, reader->warnings,
			  "this prefix is read as 0x%016x; write all of its 16 digits",
			  (unsigned int)prefix);
}

static int read_line(void *context, struct line *line)
{
	struct route_reader *reader = context;
	struct prefix_route route;
	char *rest = line_without_comment(line);

	if (*rest && !reader->routes.count && is_title(rest) &&
	    reader->title_lines++ < MAX_TITLE_LINES) {
		line_warn(line, reader->warnings, "this is taken for a title, and ignored");
		return 0;
	}

	char *prefix = value_next_item(&rest, SEPARATORS);
	char *guid = value_next_item(&rest, SEPARATORS);

	if (!prefix)
		return 0;
	if (!guid || value_next_item(&rest, SEPARATORS))
		return line_fail(
			line,
			"expected a subnet prefix and the GUID of a router's port, and nothing else");
	if (!read_prefix(value_unquote(prefix), &route.prefix))
		return line_fail(line,
				 "expected a prefix of 64 bits such as 0xfec0000000000001, or *");
	if (!read_guid(value_unquote(guid), &route.router_port_guid))
		return line_fail(line, "expected a port GUID such as 0x0002c90300000011, or *");
	if (looks_like_prefix(route.router_port_guid))
		return line_fail(line,
				 "the prefix has to come first, and the router's GUID second");
	if (reader->routes.count == MAX_ROUTES)
		return line_fail(line, "more than %d routes", MAX_ROUTES);
	warn_if_unused(reader, line, route.prefix);
	*ARRAY_PUSH(reader->routes.list, reader->routes.count, reader->capacity) = route;
	return 0;
}

int prefix_routes_read(const char *path, uint64_t own_prefix, const struct warnings *warnings,
		       struct prefix_routes *routes, struct error *error)
{
	struct route_reader reader = { .own_prefix = own_prefix, .warnings = warnings };
	int code = lines_read(path, MEBIBYTES(MAX_MEBIBYTES), read_line, &reader, error);

	if (!code && !reader.routes.count && strcmp(path, "/dev/null") != 0)
		warnings_add(warnings, "%s: the file lists no route", path);
	if (code)
		free(reader.routes.list);
	else
		*routes = reader.routes;
	return code;
}
