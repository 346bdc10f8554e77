/* The lines inside the blocks of a QoS policy. */
#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "conf/qos_reader.h"
#include "conf/values.h"

static int choose(const struct qos_reader *reader, const char *word, const char *choices,
		  unsigned int *position)
{
	struct error why;

	if (value_choice(word, choices, position, &why))
		return line_fail(&reader->line, "\"%.40s\": %s", word, why.text);
	return 0;
}

static int set_name(const struct qos_reader *reader, char **name, char *text)
{
	if (*name || !*text)
		return line_fail(&reader->line, "expected one name in this block");
	*name = xstrdup(value_unquote(text));
	text_make_printable(*name);
	return 0;
}

static int add_port_name(const struct qos_reader *reader, const char *text)
{
	const char *suffix = strrchr(text, '/');
	size_t size = strlen(text) + 1;
	struct port_name *name;
	uint64_t number;

	if (!suffix || (suffix[1] != 'P' && suffix[1] != 'p') ||
	    !text_to_unsigned(suffix + 2, NODE_MAX_PORTS, &number))
		return line_fail(&reader->line, "expected a port such as \"node07 HCA-1/P1\"");
	name = xcalloc(1, sizeof(*name) + size);
	snprintf(name->text, size, "%.*s/P%u", (int)(suffix - text), text, (unsigned int)number);
	HASH_ADD_STR(reader->group->port_names, text, name);
	qos_note_member(reader->policy,
			(struct qos_member){ .name = name->text, .line = reader->line.number });
	return 0;
}

static int add_guids(const struct qos_reader *reader, char *text)
{
	struct ranges *guids = &reader->group->guids;
	size_t first = guids->count;
	int code = ranges_read(guids, &reader->line, text, UINT64_MAX, 0);

	qos_note_guids(reader->policy, guids, first, reader->line.number);
	return code;
}

static int add_partition(const struct qos_reader *reader, const char *name)
{
	struct ranges *pkeys = &reader->group->pkeys;
	size_t before = pkeys->count;

	for (size_t i = 0; i < reader->partitions->count; i++) {
		const struct partition *partition = &reader->partitions->list[i];

		if (!strcmp(partition->name, name))
			ranges_add(pkeys, partition->pkey, partition->pkey);
	}
	if (pkeys->count == before)
		line_warn(&reader->line, reader->warnings, "no partition is called \"%.40s\"",
			  name);
	ranges_sort(pkeys);
	return 0;
}

static int add_node_type(const struct qos_reader *reader, const char *name)
{
	enum { ALL = NODE_ROUTER + 1 };
	unsigned int type = 0;

	if (choose(reader, name, "SELF|CA|SWITCH|ROUTER|ALL", &type))
		return -EINVAL;
	reader->group->types |= type == ALL ? ~0U : 1U << type;
	return 0;
}

static int read_group_field(struct qos_reader *reader, const char *name, char *text)
{
	enum { NAME, PORT_GUID, PKEY, PORT_NAME, PARTITION, NODE_TYPE };
	unsigned int field = 0;
	int code =
		choose(reader, name, "name|port-guid|pkey|port-name|partition|node-type", &field);

	if (code)
		return code;
	if (field == NAME)
		return set_name(reader, &reader->group->name, text);
	if (field == PORT_GUID)
		return add_guids(reader, text);
	if (field == PKEY)
		return ranges_read_pkeys(&reader->group->pkeys, &reader->line, text);
	for (char *item; !code && (item = value_next_item(&text, ","));)
		code = field == PORT_NAME ? add_port_name(reader, value_unquote(item)) :
		       field == PARTITION ? add_partition(reader, value_unquote(item)) :
					    add_node_type(reader, item);
	return code;
}

static int read_level_field(struct qos_reader *reader, const char *name, char *text)
{
	enum { NAME, SL, MTU, RATE, PACKET_LIFE };
	struct qos_level *level = &reader->level->level;
	unsigned int field = 0;
	struct error why;

	if (choose(reader, name, "name|sl|mtu-limit|rate-limit|packet-life|pkey|path-bits", &field))
		return -EINVAL;
	switch (field) {
	case NAME:
		return set_name(reader, &reader->level->name, text);
	case SL:
		level->has_sl = !value_byte(text, 0, 15, &level->sl, &why);
		return level->has_sl ? 0 : line_fail(&reader->line, "%s: %s", name, why.text);
	case MTU:
		level->has_mtu_limit = !value_mtu(text, &level->mtu_limit, &why);
		return level->has_mtu_limit ? 0 :
					      line_fail(&reader->line, "%s: %s", name, why.text);
	case RATE:
		level->has_rate_limit = !value_rate(text, &level->rate_limit, &why);
		return level->has_rate_limit ? 0 :
					       line_fail(&reader->line, "%s: %s", name, why.text);
	case PACKET_LIFE:
		level->has_packet_life = !value_byte(text, 0, 63, &level->packet_life, &why);
		return level->has_packet_life ? 0 :
						line_fail(&reader->line, "%s: %s", name, why.text);
	default:
		line_warn(&reader->line, reader->warnings, "%s has no effect in a level", name);
		return 0;
	}
}

static int read_rule_field(struct qos_reader *reader, const char *name, char *text)
{
	enum { LEVEL_NAME, QOS_CLASS, SERVICE_ID, PKEY, SOURCE };
	struct qos_rule *rule = reader->rule;
	const struct line *line = &reader->line;
	unsigned int field = 0;

	if (choose(reader, name, "qos-level-name|qos-class|service-id|pkey|source|destination",
		   &field))
		return -EINVAL;
	if (field == LEVEL_NAME) {
		rule->level_name.line = line->number;
		return set_name(reader, &rule->level_name.name, text);
	}
	if (field == QOS_CLASS)
		return ranges_read(&rule->qos_classes, line, text, 0xfff, 0);
	if (field == SERVICE_ID)
		return ranges_read(&rule->service_ids, line, text, UINT64_MAX, 0);
	if (field == PKEY)
		return ranges_read_pkeys(&rule->pkeys, line, text);

	struct references *groups = field == SOURCE ? &rule->sources : &rule->destinations;

	for (char *item; (item = value_next_item(&text, ","));)
		*ARRAY_PUSH(groups->list, groups->count, groups->capacity) =
			(struct reference){ xstrdup(value_unquote(item)), line->number, NULL };
	return groups->count ? 0 : line_fail(line, "expected the names of port groups");
}

int qos_read_field(struct qos_reader *reader, const char *name, char *text)
{
	if (!strcasecmp(name, "use"))
		return 0;
	if (reader->section == PORT_GROUPS)
		return read_group_field(reader, name, text);
	return reader->section == LEVELS ? read_level_field(reader, name, text) :
					   read_rule_field(reader, name, text);
}
