#include "cli/common/command.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/common/command_help.h"
#include "cli/common/progress.h"

/* getopt_long() returns an option's index plus this, which no letter can be mistaken for. */
enum { FIRST_OPTION_CODE = 256, ARGUMENT_CODE = 1 };

const char *option_nth(const struct invocation *call, const char *name, size_t index)
{
	for (size_t i = 0; i < call->given_count; i++)
		if (!strcmp(call->given[i].option->name, name) && !index--)
			return call->given[i].value;
	return NULL;
}

const char *option_text(const struct invocation *call, const char *name, const char *fallback)
{
	for (size_t i = call->given_count; i--;)
		if (!strcmp(call->given[i].option->name, name))
			return call->given[i].value;
	return fallback;
}

bool option_given(const struct invocation *call, const char *name)
{
	return option_text(call, name, NULL);
}

uint64_t option_number(const struct invocation *call, const char *name, uint64_t fallback)
{
	uint64_t number;

	return text_to_unsigned(option_text(call, name, ""), UINT64_MAX, &number) ? number :
										    fallback;
}

double option_real(const struct invocation *call, const char *name, double fallback)
{
	const char *text = option_text(call, name, NULL);

	return text ? strtod(text, NULL) : fallback;
}

static void complain(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static void complain(const char *format, va_list arguments)
{
	char text[2048];

	vsnprintf(text, sizeof(text), format, arguments);
	progress_clear();
	fflush(stdout);
	log_error("%s", text);
}

int command_fail(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain(format, arguments);
	va_end(arguments);
	return status;
}

int command_misused(const struct invocation *call, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain(format, arguments);
	va_end(arguments);
	fprintf(stderr, "Try \"%s %s%s--help\".\n", call->program->name,
		call->command ? call->command->name : "", call->command ? " " : "");
	return EXIT_TROUBLE;
}

static bool is_choice(const char *choices, const char *text)
{
	while (*choices) {
		size_t length = strcspn(choices, "|");

		if (length == strlen(text) && !strncmp(choices, text, length))
			return true;
		choices += length + (choices[length] == '|');
	}
	return false;
}

static bool read_number(enum value_kind kind, const char *text, double *value)
{
	uint64_t whole = 0;
	char *end;

	if (kind == VALUE_NUMBER && !text_to_unsigned(text, UINT64_MAX, &whole))
		return false;
	*value = strtod(text, &end);
	return end != text && !*end && isfinite(*value);
}

static int check_value(const struct invocation *call, const struct command_option *option,
		       const char *text)
{
	const char *noun = option->kind == VALUE_NUMBER ? "a whole number" : "a number";
	double value;

	if (option->kind == VALUE_TEXT)
		return 0;
	if (option->kind == VALUE_CHOICE) {
		if (is_choice(option->value, text))
			return 0;
		return command_misused(call, "--%s takes one of %s, not \"%s\"", option->name,
				       option->value, text);
	}
	if (read_number(option->kind, text, &value) && value >= option->min &&
	    (option->max == 0 || value <= option->max))
		return 0;
	if (option->max == 0)
		return command_misused(call, "--%s takes %s, %.10g or more, not \"%s\"",
				       option->name, noun, option->min, text);
	return command_misused(call, "--%s takes %s from %.10g to %.10g, not \"%s\"", option->name,
			       noun, option->min, option->max, text);
}

static int refuse_option(const struct invocation *call, const struct option_set *set,
			 const char *word)
{
	const char *name = word + strspn(word, "-");
	char typed[64];
	struct spelling spelling = { .typed = typed };

	if (optopt >= FIRST_OPTION_CODE)
		return command_misused(call, "--%s takes no value",
				       set->list[optopt - FIRST_OPTION_CODE]->name);
	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(name, "="), name);
	for (size_t i = 0; i < set->count; i++)
		spelling_consider(&spelling, set->list[i]->name);
	if (spelling.nearest)
		return command_misused(call, "unknown option %s; did you mean --%s?", word,
				       spelling.nearest);
	return command_misused(call, "unknown option %s", word);
}

/* The two descriptions of a set that getopt_long() wants. */
struct getopt_tables {
	struct option names[COMMAND_MAX_OPTIONS + 1];
	char letters[2 * COMMAND_MAX_OPTIONS + 3];
};

static void describe_options(const struct option_set *set, bool stop_at_word,
			     struct getopt_tables *tables)
{
	char *letter = stpcpy(tables->letters, stop_at_word ? "+:" : "-:");

	for (size_t i = 0; i < set->count; i++) {
		const struct command_option *option = set->list[i];

		tables->names[i] = (struct option){
			.name = option->name,
			.has_arg = option->value ? required_argument : no_argument,
			.val = FIRST_OPTION_CODE + (int)i,
		};
		if (option->letter)
			*letter++ = option->letter;
		if (option->letter && option->value)
			*letter++ = ':';
	}
}

static const struct command_option *option_of_code(const struct option_set *set, int code)
{
	for (size_t i = 0; i < set->count; i++)
		if (code == FIRST_OPTION_CODE + (int)i || code == set->list[i]->letter)
			return set->list[i];
	return NULL;
}

/*
 * Reads the words after argv[0]: up to the command's name if that is not known yet, otherwise
 * up to the end or "--". Leaves optind at the first one that it did not take.
 */
static int parse_words(struct invocation *call, int argc, char **argv)
{
	struct option_set set = command_options(call->program, call->command);
	struct getopt_tables tables = { 0 };
	size_t capacity = call->given_count;

	describe_options(&set, !call->command, &tables);
	optind = 0;
	for (;;) {
		const char *word = argv[MAX(optind, 1)];
		int code = getopt_long(argc, argv, tables.letters, tables.names, NULL);
		const struct command_option *option = option_of_code(&set, code);

		if (code == -1)
			return 0;
		if (code == ARGUMENT_CODE) {
			call->arguments[call->argument_count++] = optarg;
			continue;
		}
		if (code == ':')
			return command_misused(call, "%s needs a value", word);
		if (!option)
			return refuse_option(call, &set, word);
		if (check_value(call, option, optarg))
			return EXIT_TROUBLE;
		*ARRAY_PUSH(call->given, call->given_count, capacity) =
			(struct given_option){ option, option->value ? optarg : "" };
	}
}

static int refuse_command(const struct invocation *call, const char *word)
{
	struct spelling spelling = { .typed = word };
	char members[256] = "";

	for (const struct command *const *each = call->program->commands; *each; each++) {
		size_t used = strlen(members);

		spelling_consider(&spelling, (*each)->name);
		if (command_is_in_group(*each, word))
			snprintf(members + used, sizeof(members) - used, "%s%s", used ? ", " : "",
				 (*each)->name + strlen(word) + 1);
	}
	if (members[0])
		return command_misused(call, "\"%s\" is followed by one of: %s", word, members);
	if (spelling.nearest)
		return command_misused(call, "unknown command \"%s\"; did you mean \"%s\"?", word,
				       spelling.nearest);
	return command_misused(call, "unknown command \"%s\"", word);
}

/* Leaves the command NULL if the line names none. */
static int parse_line(struct invocation *call, int argc, char **argv)
{
	if (parse_words(call, argc, argv))
		return EXIT_TROUBLE;
	if (optind == argc)
		return 0;

	int name_end = optind;
	call->command = command_find(call->program, NULL, argv[name_end]);
	if (!call->command && name_end + 1 < argc) {
		name_end++;
		call->command = command_find(call->program, argv[optind], argv[name_end]);
	}
	if (!call->command)
		return refuse_command(call, argv[optind]);
	if (parse_words(call, argc - name_end, argv + name_end))
		return EXIT_TROUBLE;

	char **rest = argv + name_end + optind;
	if (call->command->runs_program)
		call->program_line = rest;
	else
		while (*rest)
			call->arguments[call->argument_count++] = *rest++;
	return 0;
}

static int dispatch(struct invocation *call)
{
	const struct command *command = call->command;

	if (option_given(call, "version")) {
		printf("%s %s\n", call->program->name, PACKAGE_VERSION);
		return EXIT_SOUND;
	}
	if (!command || option_given(call, "help")) {
		command_print_help(call->program, command);
		return option_given(call, "help") ? EXIT_SOUND : EXIT_TROUBLE;
	}
	if (call->program_line && !call->program_line[0])
		return command_misused(call, "%s needs \"--\" and then a command to run",
				       command->name);
	if (call->argument_count < command->min_arguments)
		return command_misused(call, "%s needs %s", command->name, command->arguments);
	if (call->argument_count > command->max_arguments)
		return command_misused(call, "unexpected argument \"%s\"",
				       call->arguments[command->max_arguments]);
	call->json = option_given(call, "json");
	log_set_sink(progress_log, NULL);

	int status = command->run(call);

	progress_clear();
	return status;
}

int program_run(const struct program *program, int argc, char **argv)
{
	static char help_option[] = "--help";

	if (argc > 1 && !strcmp(argv[1], "--complete")) {
		command_complete(program, argc - 2, argv + 2);
		return EXIT_SOUND;
	}
	if (argc > 1 && !strcmp(argv[1], "help"))
		argv[1] = help_option;

	struct invocation call = {
		.program = program,
		.arguments = xcalloc((size_t)argc + 1, sizeof(char *)),
	};
	int status = parse_line(&call, argc, argv);

	if (!status)
		status = dispatch(&call);
	free(call.arguments);
	free(call.given);
	if (fflush(stdout) || ferror(stdout))
		return command_fail(EXIT_TROUBLE, "cannot write the output: %s", strerror(errno));
	return status;
}
