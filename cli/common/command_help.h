/*
 * Help, completion and look-ups, all made from the declarations of commands. For command*.c only.
 */
#ifndef CLI_COMMON_COMMAND_HELP_H
#define CLI_COMMON_COMMAND_HELP_H

#include "cli/common/command.h"

enum { COMMAND_MAX_OPTIONS = 64 };

/* Every option that is valid at one place on the command line. */
struct option_set {
	const struct command_option *list[COMMAND_MAX_OPTIONS];
	size_t count;
};

/* With NULL for command, those that may precede its name. */
struct option_set command_options(const struct program *program, const struct command *command);
void command_print_help(const struct program *program, const struct command *command);

/* Whether the command has a name of two words, of which word is the first. */
bool command_is_in_group(const struct command *command, const char *word);
/* The command named word, or "group word" unless group is NULL. NULL if there is none. */
const struct command *command_find(const struct program *program, const char *group,
				   const char *word);

/*
 * Prints what may follow words, one a line, for the shell to filter. The last word is the one
 * being typed. No output means that file names are the best guess.
 */
void command_complete(const struct program *program, int count, char **words);

#endif
