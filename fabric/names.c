#include "fabric/names.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/lines.h"
#include "base/scan.h"
#include "base/text.h"

enum { CANDIDATES_SHOWN = 4, NAME_MAP_MAX_MEBIBYTES = 64, NAME_MAP_MAX_NAMES = 1 << 19 };

struct mapped_name {
	uint64_t guid;
	char name[NODE_DESCRIPTION_BYTES + 1];
	UT_hash_handle hh;
};

struct name_map {
	struct mapped_name *names;
};

enum likeness names_liken(const char *description, const char *text)
{
	size_t length = strlen(text);
	const char *host = strchr(description, ';');

	if (!strcmp(description, text))
		return SAME_TEXT;
	description = scan_blanks(description);
	if (length && !strncasecmp(description, text, length)) {
		if (!*scan_blanks(description + length))
			return SAME_LETTERS;
		if (description[length] == ' ')
			return SAME_HOST;
		if (description[length] == '.' && !strchr(text, ' '))
			return SAME_SHORT_HOST;
	}
	return host && !strncasecmp(host + 1, text, length) && host[length + 1] == ':' ? SAME_HOST :
											 UNLIKE;
}

static int fail_ambiguous(const struct topology *topology, const char *text, enum likeness likeness,
			  uint32_t count, struct error *error)
{
	struct error list = { "" };

	for (uint32_t i = 0, shown = 0; i < topology->node_count && shown < CANDIDATES_SHOWN; i++)
		if (names_liken(topology->nodes[i].description, text) == likeness)
			error_set(&list, 0, "%s%s%s", list.text, shown++ ? ", " : "",
				  topology_label(topology, topology->nodes[i].first_port).text);
	return error_set(error, -ENOTUNIQ,
			 "\"%s\" fits %u nodes: %s%s; give a whole description, a GUID or a LID",
			 text, count, list.text, count > CANDIDATES_SHOWN ? " and more" : "");
}

int names_fail_unknown(const struct topology *topology, const char *text, struct error *error)
{
	for (uint32_t i = 0; *text && i < topology->node_count; i++)
		if (strcasestr(topology->nodes[i].description, text))
			return error_set(error, -ENOENT, "no node is called \"%s\"; is it \"%s\"?",
					 text, topology->nodes[i].description);
	return error_set(error, -ENOENT, "no node has the description, GUID or LID \"%s\"", text);
}

static int find_described(const struct topology *topology, const char *text, uint32_t *port,
			  struct error *error)
{
	enum likeness best = UNLIKE;
	uint32_t count = 0;

	for (uint32_t i = 0; i < topology->node_count; i++) {
		enum likeness likeness = names_liken(topology->nodes[i].description, text);

		if (likeness < best) {
			best = likeness;
			count = 0;
			*port = topology->nodes[i].first_port;
		}
		count += likeness == best;
	}
	if (best == UNLIKE)
		return names_fail_unknown(topology, text, error);
	return count == 1 ? 0 : fail_ambiguous(topology, text, best, count, error);
}

static bool parse_gid(const char *text, uint64_t *guid)
{
	uint64_t halves[2];

	if (inet_pton(AF_INET6, text, halves) != 1)
		return false;
	*guid = be64toh(halves[1]);
	return true;
}

bool names_parse_guid(const char *text, uint64_t *guid)
{
	char digits[sizeof("0x") + 16] = "";
	const char *at = digits;
	size_t length = 0;

	if (parse_gid(text, guid))
		return *guid;
	if (text[0] && strchr("SHR", text[0]) && text[1] == '-')
		text += 2;
	for (; *text && length + 1 < sizeof(digits); text++)
		if (*text != ':')
			digits[length++] = *text;
	return !*text && scan_hex(&at, guid) && !*at && *guid > UINT16_MAX;
}

uint32_t names_find_address(const struct topology *topology, const char *text)
{
	uint64_t number;

	if (text_to_unsigned(text, UINT16_MAX, &number))
		return topology_find_lid(topology, (unsigned int)number);
	if (!names_parse_guid(text, &number))
		return NO_INDEX;

	uint32_t port = topology_find_end_port(topology, number);

	return port == NO_INDEX ? topology_find_port(topology, number, 0) : port;
}

/* Gives an end port if text names one, and otherwise the node's port 0. */
static int find(const struct topology *topology, const char *text, uint32_t *port,
		struct error *error)
{
	*port = names_find_address(topology, text);
	return *port == NO_INDEX ? find_described(topology, text, port, error) : 0;
}

int names_find_node(const struct topology *topology, const char *text, uint32_t *node,
		    struct error *error)
{
	uint32_t port;
	int code = find(topology, text, &port, error);

	if (!code)
		*node = topology->ports[port].node;
	return code;
}

int names_find_end_port(const struct topology *topology, const char *text, uint32_t *end_port,
			struct error *error)
{
	uint32_t port;
	int code = find(topology, text, &port, error);

	if (code)
		return code;

	const struct node *node = topology_node_of(topology, port);

	for (; port <= node->first_port + node->port_count; port++)
		if (topology->ports[port].guid) {
			*end_port = port;
			return 0;
		}
	return error_set(error, -ENOENT, "%s has no cabled port",
			 topology_label(topology, node->first_port).text);
}

struct host_name names_host_of(const char *description)
{
	const char *semicolon = strchr(description, ';');
	const char *start = semicolon ? semicolon + 1 : scan_blanks(description);
	struct host_name host;

	snprintf(host.text, sizeof(host.text), "%.*s", (int)strcspn(start, semicolon ? ":" : " "),
		 start);
	return host;
}

bool names_is_factory(const char *description)
{
	static const char *const patterns[] = {
		"",
		"*Mellanox Technologies*",
		"MT[0-9][0-9][0-9][0-9]* ConnectX*",
		"NVIDIA *",
		"*Voltaire*",
		"*InfiniBand HCA*",
		"QLogic *",
		"HCA-[0-9]*",
		"mlx[45]_[0-9]*",
		"localhost",
		"localhost[ .]*",
		"(none) *",
		"MF0;switch-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]:*",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], scan_blanks(description), FNM_CASEFOLD))
			return true;
	return false;
}

bool names_real_host(const char *description, struct host_name *host)
{
	const char *start = scan_blanks(description);

	snprintf(host->text, sizeof(host->text), "%.*s", (int)strcspn(start, " "), start);
	for (const char *at = host->text; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == host->text || !strchr("-_.", *at)))
			return false;
	return !names_is_factory(description);
}

static int read_name(void *context, struct line *line)
{
	struct name_map *map = context;
	const char *at = line->text;
	struct mapped_name *entry;
	uint64_t guid;

	if (*at == '#')
		return 0;
	if (!scan_hex(&at, &guid) || !isblank((unsigned char)*at))
		return line_fail(line,
				 "expected a GUID and a name, as in 0x0002c90200000010 \"leaf1\"");

	bool quoted = scan_text(&at, "\"");

	at = scan_blanks(at);

	size_t length = strcspn(at, quoted ? "\"" : "#");

	if (quoted && !at[length])
		return line_fail(line, "the name's closing quote is missing");
	HASH_FIND_GUID(map->names, &guid, entry);
	/* The first counts, as in infiniband-diags. */
	if (entry)
		return 0;
	if (HASH_COUNT(map->names) == NAME_MAP_MAX_NAMES)
		return line_fail(line, "more than %d names", NAME_MAP_MAX_NAMES);
	entry = xcalloc(1, sizeof(*entry));
	entry->guid = guid;
	memcpy(entry->name, at, MIN(length, NODE_DESCRIPTION_BYTES));
	text_make_printable(text_trim(entry->name));
	HASH_ADD_GUID(map->names, guid, entry);
	return 0;
}

int name_map_read(const char *path, struct name_map **result, struct error *error)
{
	struct name_map *map = xcalloc(1, sizeof(*map));
	int code = lines_read(path, MEBIBYTES(NAME_MAP_MAX_MEBIBYTES), read_name, map, error);

	if (code)
		name_map_destroy(map);
	else
		*result = map;
	return code;
}

void name_map_destroy(struct name_map *map)
{
	if (!map)
		return;
	HASH_FREE_ALL(map->names, free);
	free(map);
}

const char *name_map_find(const struct name_map *map, uint64_t node_guid)
{
	struct mapped_name *entry = NULL;

	if (map)
		HASH_FIND_GUID(map->names, &node_guid, entry);
	return entry ? entry->name : NULL;
}

void name_map_apply(const struct name_map *map, struct topology *topology)
{
	for (uint32_t i = 0; i < topology->node_count; i++) {
		struct node *node = &topology->nodes[i];
		const char *name = name_map_find(map, node->guid);

		if (name)
			snprintf(node->description, sizeof(node->description), "%s", name);
	}
}
