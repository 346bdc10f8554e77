/*
 * Sections hold blocks, and blocks hold lines of `FIELD: VALUE`. Each ends with "end-NAME":
 *
 *	qos-levels
 *		qos-level
 *			name: DEFAULT
 *			sl: 0
 *		end-qos-level
 *	end-qos-levels
 */
#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "conf/qos_reader.h"
#include "conf/values.h"

/* Every path query walks the rules, so their number is limited. */
enum { MAX_BLOCKS = 16384, QOS_MAX_MEBIBYTES = 16 };

static const char *const section_names[] = { "port-groups", "qos-levels", "qos-match-rules",
					     "qos-ulps", "qos-setup" };
static const char *const block_names[] = { "port-group", "qos-level", "qos-match-rule" };

static struct qos_rule *create_rule(const struct line *line, const char *what)
{
	struct qos_rule *rule = xcalloc(1, sizeof(*rule));

	rule->description = xasprintf("%s:%u: %s", line->path, line->number, what);
	text_make_printable(rule->description);
	return rule;
}

static int count_block(struct qos_reader *reader)
{
	if (++reader->block_count <= MAX_BLOCKS)
		return 0;
	return line_fail(&reader->line, "more than %d groups, levels and rules", MAX_BLOCKS);
}

static int read_short_rule(struct qos_reader *reader, char *condition, const char *sl)
{
	struct qos_rule *rule = create_rule(&reader->line, condition);
	int code = qos_read_short_rule(rule, &reader->line, condition, sl);

	qos_note_guids(reader->policy, &rule->source_guids, 0, reader->line.number);
	qos_note_guids(reader->policy, &rule->destination_guids, 0, reader->line.number);
	qos_note_guids(reader->policy, &rule->either_guids, 0, reader->line.number);
	if (code > 0 && !STAILQ_EMPTY(&reader->defaults))
		code = line_fail(&reader->line, "there is already a default");
	if (code > 0)
		STAILQ_INSERT_TAIL(&reader->defaults, rule, link);
	else
		STAILQ_INSERT_TAIL(&reader->short_rules, rule, link);
	return code < 0 ? code : count_block(reader);
}

static int open_block(struct qos_reader *reader)
{
	reader->block_line = reader->line.number;
	if (reader->section == PORT_GROUPS) {
		reader->group = xcalloc(1, sizeof(*reader->group));
	} else if (reader->section == LEVELS) {
		reader->level = xcalloc(1, sizeof(*reader->level));
		reader->level->line = reader->line.number;
	} else {
		reader->rule = create_rule(&reader->line, "qos-match-rule");
		STAILQ_INSERT_TAIL(&reader->policy->rules, reader->rule, link);
	}
	return count_block(reader);
}

static int close_group(struct qos_reader *reader)
{
	struct port_group *group = reader->group, *other = NULL;

	if (group->name)
		HASH_FIND_STR(reader->policy->groups, group->name, other);
	if (!group->name || other)
		return line_fail(&reader->line, "this port group needs a name of its own");
	ranges_sort(&group->guids);
	ranges_sort(&group->pkeys);
	HASH_ADD_STR(reader->policy->groups, name, group);
	reader->group = NULL;
	return 0;
}

static int close_level(struct qos_reader *reader)
{
	struct named_level *level = reader->level, *other = NULL;

	if (level->name)
		HASH_FIND_STR(reader->policy->levels, level->name, other);
	if (!level->name || other)
		return line_fail(&reader->line, "this level needs a name of its own");
	level->level.name = level->name;
	HASH_ADD_STR(reader->policy->levels, name, level);
	reader->level = NULL;
	return 0;
}

static int close_block(struct qos_reader *reader)
{
	reader->line.number = reader->block_line;
	reader->block_line = 0;
	if (reader->section == PORT_GROUPS)
		return close_group(reader);
	if (reader->section == LEVELS)
		return close_level(reader);
	if (!reader->rule->level_name.name)
		return line_fail(&reader->line, "this rule needs a qos-level-name");
	return 0;
}

static bool is_end_of(const char *word, const char *name)
{
	return !strncasecmp(word, "end-", strlen("end-")) &&
	       !strcasecmp(word + strlen("end-"), name);
}

static int open_section(struct qos_reader *reader, const char *word)
{
	for (enum section section = 0; section < NO_SECTION; section++)
		if (!strcasecmp(word, section_names[section])) {
			reader->section = section;
			reader->section_line = reader->line.number;
			if (section == SETUP)
				line_warn(&reader->line, reader->warnings,
					  "qos-setup has no effect: use the qos_* options");
			return 0;
		}
	return line_fail(&reader->line,
			 "\"%.40s\": expected port-groups, qos-levels, qos-match-rules or qos-ulps",
			 word);
}

static int read_in_block(struct qos_reader *reader, const char *word, char *text)
{
	const char *block = block_names[reader->section];

	if (!text && is_end_of(word, block))
		return close_block(reader);
	if (!text)
		return line_fail(&reader->line, "\"%.40s\": expected FIELD: VALUE, or end-%s", word,
				 block);
	return qos_read_field(reader, word, text);
}

static int read_line(void *context, struct line *line)
{
	struct qos_reader *reader = context;
	char *word = line_without_comment(line), *text = value_split(word, ":");

	reader->line = *line;
	if (!*word && !text)
		return 0;
	if (reader->section == NO_SECTION)
		return open_section(reader, word);
	if (reader->block_line)
		return read_in_block(reader, word, text);
	if (is_end_of(word, section_names[reader->section])) {
		reader->section = NO_SECTION;
		return 0;
	}
	if (reader->section == SETUP)
		return 0;
	if (reader->section == ULPS)
		return text ? read_short_rule(reader, word, text) :
			      line_fail(line, "expected PROTOCOL : SL, or end-qos-ulps");
	if (!strcasecmp(word, block_names[reader->section]))
		return open_block(reader);
	return line_fail(line, "\"%.40s\": expected %s or end-%s", word,
			 block_names[reader->section], section_names[reader->section]);
}

static int resolve_groups(struct qos_reader *reader, const struct references *references)
{
	for (size_t i = 0; i < references->count; i++) {
		struct reference *reference = &references->list[i];
		struct port_group *group;

		HASH_FIND_STR(reader->policy->groups, reference->name, group);
		reader->line.number = reference->line;
		if (!group)
			return line_fail(&reader->line, "no port group is called \"%.40s\"",
					 reference->name);
		reference->group = group;
	}
	return 0;
}

static int resolve_rule(struct qos_reader *reader, struct qos_rule *rule)
{
	struct ranges *all[] = {
		&rule->service_ids,  &rule->qos_classes,       &rule->pkeys,
		&rule->source_guids, &rule->destination_guids, &rule->either_guids
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		ranges_sort(all[i]);
	if (rule->level_name.name) {
		struct named_level *level;

		HASH_FIND_STR(reader->policy->levels, rule->level_name.name, level);
		reader->line.number = rule->level_name.line;
		if (!level)
			return line_fail(&reader->line, "no level is called \"%.40s\"",
					 rule->level_name.name);
		rule->level = level->level;
	}
	rule->level.rule = rule->description;

	int code = resolve_groups(reader, &rule->sources);

	return code ? code : resolve_groups(reader, &rule->destinations);
}

/* Adds a rule for the level named DEFAULT. It goes before the default of qos-ulps, and so wins. */
static void add_default_level(struct qos_reader *reader)
{
	HASH_FOR_EACH(level, reader->policy->levels) {
		if (strcasecmp(level->name, "DEFAULT") != 0)
			continue;
		reader->line.number = level->line;

		struct qos_rule *rule = create_rule(&reader->line, "the default level");

		if (!STAILQ_EMPTY(&reader->defaults))
			line_warn(&reader->line, reader->warnings,
				  "this level overrides the default in qos-ulps");
		rule->level = level->level;
		STAILQ_INSERT_HEAD(&reader->defaults, rule, link);
		return;
	}
}

static void warn_of_unknown_pkeys(const struct qos_reader *reader, const struct qos_rule *rule)
{
	for (size_t i = 0; i < reader->partitions->count; i++)
		if (!rule->pkeys.count ||
		    ranges_contain(&rule->pkeys, reader->partitions->list[i].pkey))
			return;
	warnings_add(reader->warnings, "%s has no effect: no partition has such a P_Key",
		     rule->description);
}

static int finish(struct qos_reader *reader, const char *path)
{
	struct qos_rule *rule;

	reader->line.number = reader->section_line;
	if (reader->section != NO_SECTION)
		return line_fail(&reader->line, "this section lacks end-%s: is the file cut short?",
				 section_names[reader->section]);
	if (STAILQ_EMPTY(&reader->policy->rules))
		warnings_add(reader->warnings, "%s has no effect: it has no rule and no default",
			     path);
	STAILQ_FOREACH(rule, &reader->policy->rules, link) {
		if (resolve_rule(reader, rule))
			return -EINVAL;
		warn_of_unknown_pkeys(reader, rule);
	}
	return 0;
}

int qos_policy_read(const char *path, const struct partitions *partitions,
		    const struct warnings *warnings, struct qos_policy **result,
		    struct error *error)
{
	struct qos_policy *policy = xcalloc(1, sizeof(*policy));
	struct qos_reader reader = { .policy = policy,
				     .partitions = partitions,
				     .warnings = warnings,
				     .section = NO_SECTION };
	struct qos_rule *rule;

	policy->path = xstrdup(path);
	STAILQ_INIT(&policy->rules);
	STAILQ_INIT(&reader.short_rules);
	STAILQ_INIT(&reader.defaults);

	int code = lines_read(path, MEBIBYTES(QOS_MAX_MEBIBYTES), read_line, &reader, error);

	add_default_level(&reader);
	STAILQ_FOREACH(rule, &reader.defaults, link)
		rule->is_default = true;
	STAILQ_CONCAT(&policy->rules, &reader.short_rules);
	STAILQ_CONCAT(&policy->rules, &reader.defaults);
	if (!code)
		code = finish(&reader, path);
	port_group_destroy(reader.group);
	named_level_destroy(reader.level);
	if (code)
		qos_policy_destroy(policy);
	else
		*result = policy;
	return code;
}
