/*
 * A definition is a heading, a colon, members and a semicolon, on any number of lines:
 *
 *	Storage=0x80, ipoib, mtu=4096, defmember=full :
 *		mgid=ff12:401b::16, sl=1
 *		0x0002c90300000011, ALL_SWITCHES=limited ;
 *
 * Nothing is guessed: a word that is not understood could be what keeps two tenants apart.
 */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "conf/partition_reader.h"
#include "conf/settings.h"
#include "conf/values.h"

enum { MAX_RULES = 1 << 22, MAX_NAME_BYTES = 255, SHARED_PKEY_WARNINGS = 10 };

static void remember_name(struct partition_reader *reader)
{
	struct named_partition *named;
	const char *name = partition_being_read(reader)->name;

	HASH_FIND_STR(reader->by_name, name, named);
	if (named || !*name)
		return;
	named = xcalloc(1, sizeof(*named));
	named->index = reader->index;
	HASH_ADD_KEYPTR(hh, reader->by_name, name, (unsigned int)strlen(name), named);
}

/* Definitions merge by P_Key or, without one, by name. */
static int select_partition(struct partition_reader *reader, const char *name, uint16_t pkey)
{
	struct partitions *partitions = reader->partitions;
	struct named_partition *named;

	HASH_FIND_STR(reader->by_name, name, named);
	if (pkey ? partitions->positions[pkey] != 0 : named != NULL) {
		reader->index = pkey ? partitions->positions[pkey] - 1 : named->index;
		return 0;
	}
	if (partitions->count == PKEY_BASE_MASK)
		return line_fail(&reader->line, "more than %d partitions", PKEY_BASE_MASK);
	reader->index = (uint16_t)partitions->count;
	*ARRAY_PUSH(partitions->list, partitions->count, reader->capacity) =
		(struct partition){ .name = xstrdup(name), .pkey = pkey };
	if (pkey)
		partitions->positions[pkey] = (uint16_t)partitions->count;
	remember_name(reader);
	return 0;
}

/*
 * Two names with one P_Key are one partition, whose members all reach each other. That draws a
 * warning. If the key is also written in two ways, as 0x10 and 0x8010, the author surely meant two
 * partitions, so it is an error.
 */
static int check_shared_pkey(struct partition_reader *reader, const char *name, uint16_t pkey)
{
	struct first_definition *first = &reader->first_definitions[pkey & PKEY_BASE_MASK];
	const char *first_name = partition_being_read(reader)->name;

	if (!first->line)
		*first = (struct first_definition){ reader->line.number, pkey };
	/* The default partition has every port anyway, and many sites give it another name. */
	if (!*name || !*first_name || !strcasecmp(name, first_name) ||
	    (pkey & PKEY_BASE_MASK) == PKEY_DEFAULT)
		return 0;
	if (pkey != first->pkey)
		return line_fail(
			&reader->line,
			"\"%.40s\" (0x%x) has the P_Key of \"%.40s\" (0x%x) on line %u, since only the low 15 bits count; give it another, or give both one name",
			name, pkey, first_name, first->pkey, first->line);
	if (reader->shared_pkeys++ < SHARED_PKEY_WARNINGS)
		line_warn(
			&reader->line, reader->warnings,
			"\"%.40s\" has the P_Key of \"%.40s\" on line %u, 0x%x, so they are one partition",
			name, first_name, first->line, pkey);
	return 0;
}

static int open_definition(struct partition_reader *reader, char *name)
{
	const char *number = value_split(name, "=");
	bool is_only_pkey = !number && isdigit((unsigned char)*name);
	uint64_t pkey = 0;
	struct error why;

	if (is_only_pkey)
		number = name;
	if (number && value_number(number, 1, UINT16_MAX, &pkey, &why))
		return line_fail(&reader->line, "P_Key \"%.40s\": %s", number, why.text);
	if (pkey == PKEY_FULL)
		return line_fail(&reader->line, "0x8000 is not a P_Key: its low 15 bits are 0");
	if (strlen(name) > MAX_NAME_BYTES)
		return line_fail(&reader->line, "a name is longer than %d bytes", MAX_NAME_BYTES);
	text_make_printable(name);
	reader->place = IN_HEADING;
	reader->opened_on = reader->line.number;
	reader->flags = (struct group_flags){ .group = { .mtu = DEFAULT_GROUP_MTU,
							 .rate = DEFAULT_GROUP_RATE } };
	reader->default_membership = MEMBER_LIMITED;
	reader->wants_broadcast = false;

	const char *title = is_only_pkey ? "" : name;
	int code = select_partition(reader, title, pkey & PKEY_BASE_MASK);

	return code || !pkey ? code : check_shared_pkey(reader, title, (uint16_t)pkey);
}

/* Any prefix of these words will do, as in OpenSM, whose manual writes "limi". */
static int read_membership(const struct partition_reader *reader, const char *text,
			   enum membership *membership)
{
	static const char *const words[] = {
		[MEMBER_LIMITED] = "limited", [MEMBER_FULL] = "full", [MEMBER_BOTH] = "both"
	};

	for (enum membership word = MEMBER_LIMITED; text && *text && word <= MEMBER_BOTH; word++)
		if (!strncasecmp(text, words[word], strlen(text))) {
			*membership = word;
			return 0;
		}
	return line_fail(&reader->line, "expected full, limited or both, not \"%.40s\"%s",
			 text ? text : "",
			 text && strpbrk(text, " \t:") ? ": is a ',' or ';' missing?" : "");
}

static int read_heading_flag(struct partition_reader *reader, char *name)
{
	const char *text = value_split(name, "=");

	if (!strcasecmp(name, "defmember"))
		return read_membership(reader, text, &reader->default_membership);
	if (!strcasecmp(name, "ipoib") && !text)
		partition_being_read(reader)->ipoib = reader->wants_broadcast = true;
	else if (!strcasecmp(name, "indx0") && !text)
		partition_being_read(reader)->index0 = true;
	else
		return partition_read_group_flag(reader, &reader->flags, name, text);
	return 0;
}

static int close_heading(struct partition_reader *reader)
{
	reader->place = IN_MEMBERS;
	if (reader->flags.group.sl)
		partition_being_read(reader)->sl = reader->flags.group.sl;
	return reader->wants_broadcast ? partition_add_broadcast_group(reader) : 0;
}

static int add_rule(struct partition_reader *reader, struct partition_rule rule)
{
	struct partitions *partitions = reader->partitions;

	if (partitions->rule_count == MAX_RULES)
		return line_fail(&reader->line, "more than %d members", MAX_RULES);
	rule.partition = reader->index;
	rule.line = reader->line.number;
	rule.order = (uint32_t)partitions->rule_count;
	*ARRAY_PUSH(partitions->rules, partitions->rule_count, reader->rule_capacity) = rule;
	return 0;
}

static int read_member(struct partition_reader *reader, char *name, const char *text)
{
	enum membership membership = reader->default_membership;
	struct partition_rule rule = { 0 };
	unsigned int selector = SELECT_GUID;
	bool is_keyword =
		!value_choice(name, "ALL|ALL_CAS|ALL_SWITCHES|ALL_ROUTERS|SELF", &selector, NULL);
	int code = 0;

	if (!is_keyword && (value_guid(name, &rule.guid, NULL) || !rule.guid))
		return line_fail(
			&reader->line,
			"expected a port GUID, ALL, ALL_CAS, ALL_SWITCHES, ALL_ROUTERS or SELF, not \"%.40s\" (the definition began on line %u: is a ',' or ';' missing?)",
			name, reader->opened_on);
	if (text && read_membership(reader, text, &membership))
		return -EINVAL;
	rule.membership = (uint8_t)membership;
	rule.selector = (uint8_t)selector;
	if (!is_keyword || selector)
		return add_rule(reader, rule);
	for (rule.selector = NODE_CA; !code && rule.selector <= NODE_ROUTER; rule.selector++)
		code = add_rule(reader, rule);
	return code;
}

/* The flags of a group run to the end of its line, or to the first member after them. */
static int read_group(struct partition_reader *reader, const char *mgid, char **rest)
{
	struct group_flags flags = reader->flags;
	int code = 0;

	flags.scopes = 0;
	if (!mgid || inet_pton(AF_INET6, mgid, flags.group.mgid) != 1 ||
	    flags.group.mgid[0] != 0xff)
		return line_fail(&reader->line, "expected a multicast GID such as ff12:401b::16");
	for (char *name; !code && (name = value_next_item(rest, ","));) {
		const char *text = value_split(name, "=");

		if (isdigit((unsigned char)*name) || !strncasecmp(name, "ALL", 3) ||
		    !strcasecmp(name, "SELF"))
			code = read_member(reader, name, text);
		else
			code = partition_read_group_flag(reader, &flags, name, text);
	}
	if (code)
		return code;
	if (!flags.scopes)
		flags.scopes = reader->flags.scopes;
	return partition_add_listed_group(reader, &flags);
}

static int read_members(struct partition_reader *reader, char *rest)
{
	int code = 0;

	for (char *name; !code && (name = value_next_item(&rest, ","));) {
		const char *text = value_split(name, "=");

		code = strcasecmp(name, "mgid") != 0 ? read_member(reader, name, text) :
						       read_group(reader, text, &rest);
	}
	return code;
}

static int read_heading(struct partition_reader *reader, char *rest)
{
	int code = 0;

	if (reader->place == BETWEEN_DEFINITIONS)
		code = open_definition(reader, text_trim(strsep(&rest, ",")));
	for (char *flag; !code && (flag = value_next_item(&rest, ","));)
		code = read_heading_flag(reader, flag);
	return code;
}

/* The part of one definition that stands on this line. */
static int read_part(struct partition_reader *reader, char *text)
{
	int code = 0;

	if (reader->place != IN_MEMBERS) {
		char *members = value_split(text, ":");

		code = read_heading(reader, text);
		if (code || !members)
			return code;
		code = close_heading(reader);
		text = members;
	}
	/* OpenSM's manual also has `NAME : defmember=limited : MEMBERS`. */
	if (!code && !strncasecmp(text, "defmember", strlen("defmember"))) {
		char *members = value_split(text, ":");

		code = read_heading_flag(reader, text);
		text = members;
	}
	return code ? code : read_members(reader, text);
}

static void keep_text(const struct partition_reader *reader, const char *line)
{
	char *copy = xstrdup(line), *text = text_trim(copy);

	text_make_printable(text);
	if (*text)
		fprintf(reader->text, "%s\n", text);
	free(copy);
}

static int read_line(void *context, struct line *line)
{
	struct partition_reader *reader = context;
	int code = 0;

	reader->line = *line;
	value_split(line->text, "#");
	keep_text(reader, line->text);
	for (char *rest = line->text; !code && rest;) {
		char *part = text_trim(strsep(&rest, ";"));

		if (*part)
			code = read_part(reader, part);
		if (!code && rest && reader->place == IN_HEADING)
			code = line_fail(line, "expected ':' and the members before ';'");
		if (rest)
			reader->place = BETWEEN_DEFINITIONS;
	}
	return code;
}

static void start_reading(struct partition_reader *reader, const struct warnings *warnings)
{
	*reader = (struct partition_reader){ .partitions = partitions_create(),
					     .capacity = 1,
					     .warnings = warnings };
	reader->first_definitions = xcalloc(PKEY_BASE_MASK + 1, sizeof(*reader->first_definitions));
	reader->text = open_memstream(&reader->partitions->text, &reader->text_size);
	if (!reader->text)
		abort();
	remember_name(reader);
}

/* code is the result of reading the lines. */
static int end_reading(struct partition_reader *reader, int code, const char *path,
		       struct partitions **partitions, struct error *error)
{
	fclose(reader->text);
	HASH_FREE_ALL(reader->by_name, free);
	free(reader->first_definitions);
	reader->line.number = reader->opened_on;
	if (!code && reader->place != BETWEEN_DEFINITIONS)
		code = line_fail(&reader->line,
				 "this definition does not end with ';': is the file cut short?");
	if (!code && !reader->opened_on)
		code = error_set(
			error, -EINVAL,
			"%s: the file defines no partition; an open fabric is \"Default=0x7fff, ipoib : ALL=full ;\"",
			path);
	if (code) {
		partitions_destroy(reader->partitions);
		return code;
	}
	reader->partitions->from_file = true;
	reader->partitions->path = xstrdup(path);
	partitions_finish(reader->partitions);
	*partitions = reader->partitions;
	return 0;
}

int partitions_read(const char *path, const struct warnings *warnings,
		    struct partitions **partitions, struct error *error)
{
	struct partition_reader reader;

	start_reading(&reader, warnings);

	int code = lines_read(path, MEBIBYTES(CONFIG_MAX_MEBIBYTES), read_line, &reader, error);

	return end_reading(&reader, code, path, partitions, error);
}

static void drop_warning(void *context, const char *text)
{
}

int partitions_parse(const char *text, const char *path, struct partitions **partitions,
		     struct error *error)
{
	/* The manager that read the file has given the warnings. */
	static const struct warnings dropped = { drop_warning, NULL };
	struct line line = { .path = path, .error = error };
	struct partition_reader reader;
	char *copy = xstrdup(text), *rest = copy;
	int code = 0;

	start_reading(&reader, &dropped);
	while (!code && (line.text = strsep(&rest, "\n"))) {
		line.length = strlen(line.text);
		line.number++;
		code = read_line(&reader, &line);
	}
	free(copy);
	return end_reading(&reader, code, path, partitions, error);
}
