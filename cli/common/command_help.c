#include "cli/common/command_help.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

static const struct command_option implied_options[] = {
	{ .name = "json", .help = "print JSON, for scripts" },
	{ .name = "help", .help = "show this help", .letter = 'h' },
	{ .name = "version", .help = "show the version" },
	{ 0 },
};

static void add_options(struct option_set *set, const struct command_option *options)
{
	for (; options && options->name; options++) {
		assert(set->count < COMMAND_MAX_OPTIONS);
		set->list[set->count++] = options;
	}
}

struct option_set command_options(const struct program *program, const struct command *command)
{
	struct option_set set = { 0 };

	if (command) {
		add_options(&set, command->options);
		add_options(&set, command->shared_options);
	}
	add_options(&set, program->options);
	add_options(&set, implied_options);
	return set;
}

bool command_is_in_group(const struct command *command, const char *word)
{
	size_t length = strlen(word);

	return !strncmp(command->name, word, length) && command->name[length] == ' ';
}

const struct command *command_find(const struct program *program, const char *group,
				   const char *word)
{
	for (const struct command *const *each = program->commands; *each; each++) {
		if (group && !command_is_in_group(*each, group))
			continue;
		if (!strcmp((*each)->name + (group ? strlen(group) + 1 : 0), word))
			return *each;
	}
	return NULL;
}

static void print_options(const struct option_set *set)
{
	char forms[COMMAND_MAX_OPTIONS][128];
	int widest = 0;

	for (size_t i = 0; i < set->count; i++) {
		const struct command_option *option = set->list[i];
		char letter[] = { '-', option->letter, ',', '\0' };
		int width = snprintf(forms[i], sizeof(forms[i]), "%3s --%s %s",
				     option->letter ? letter : "", option->name,
				     option->value ? option->value : "");

		widest = MAX(widest, width);
	}
	puts("\nOptions:");
	for (size_t i = 0; i < set->count; i++)
		printf("  %-*s  %s\n", widest, forms[i], set->list[i]->help);
}

static void print_lines(const char *heading, const char *indent, const char *lines)
{
	if (!lines)
		return;
	printf("\n%s", heading);
	while (*lines) {
		size_t length = strcspn(lines, "\n");

		printf("%s%.*s\n", indent, (int)length, lines);
		lines += length + (lines[length] == '\n');
	}
}

static void print_commands(const struct program *program)
{
	int widest = 0;

	for (const struct command *const *each = program->commands; *each; each++)
		widest = MAX(widest, (int)strlen((*each)->name));
	puts("\nCommands:");
	for (const struct command *const *each = program->commands; *each; each++)
		printf("  %-*s  %s\n", widest, (*each)->name, (*each)->summary);
}

void command_print_help(const struct program *program, const struct command *command)
{
	struct option_set set = command_options(program, command);

	if (command) {
		printf("Usage: %s %s [OPTION...]%s%s\n\n%s.\n", program->name, command->name,
		       command->arguments ? " " : "", command->arguments ? command->arguments : "",
		       command->summary);
		print_lines("", "", command->details);
	} else {
		printf("Usage: %s COMMAND [OPTION...] [ARGUMENT...]\n\n%s.\n", program->name,
		       program->summary);
		print_commands(program);
	}
	print_options(&set);
	print_lines("Examples:\n", "  ", command ? command->examples : program->examples);
	if (!command)
		printf("\nSee \"%s COMMAND --help\" and \"man %s\".\n", program->name,
		       program->name);
}

/* The option that word names, if it takes the next word as its value. */
static const struct command_option *awaits_value(const struct option_set *set, const char *word)
{
	for (size_t i = 0; i < set->count; i++)
		if (!strncmp(word, "--", 2) && !strcmp(word + 2, set->list[i]->name))
			return set->list[i]->value ? set->list[i] : NULL;
	return NULL;
}

static void complete_name(const struct program *program, const char *group)
{
	for (const struct command *const *each = program->commands; *each; each++) {
		const char *name = (*each)->name;

		if (!group)
			printf("%.*s\n", (int)strcspn(name, " "), name);
		else if (command_is_in_group(*each, group))
			puts(name + strlen(group) + 1);
	}
}

void command_complete(const struct program *program, int count, char **words)
{
	struct option_set set = command_options(program, NULL);
	const struct command *command = NULL;
	const char *group = NULL;

	for (int i = 0; i < count - 1 && !command; i++) {
		if (awaits_value(&set, words[i])) {
			i++;
		} else if (words[i][0] != '-') {
			command = command_find(program, group, words[i]);
			group = words[i];
		}
	}
	set = command_options(program, command);

	const struct command_option *open = count > 1 ? awaits_value(&set, words[count - 2]) : NULL;
	if (open) {
		if (open->kind != VALUE_CHOICE)
			return;
		for (const char *at = open->value; *at; at++)
			putchar(*at == '|' ? '\n' : *at);
		putchar('\n');
	} else if (count && words[count - 1][0] == '-') {
		for (size_t i = 0; i < set.count; i++)
			printf("--%s\n", set.list[i]->name);
	} else if (!command) {
		complete_name(program, group);
	} else if (program->complete_argument) {
		program->complete_argument(program, command);
	}
}
