/*
 * Programs made of subcommands. A command declares its arguments and options once, and parsing,
 * checking, --help and shell completion all follow from that. Adding one takes a file and a line
 * in its program's list.
 */
#ifndef CLI_COMMON_COMMAND_H
#define CLI_COMMON_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum exit_status {
	EXIT_SOUND,   /* done, and what was checked is sound */
	EXIT_UNSOUND, /* the fabric, tables or file checked is not sound */
	EXIT_TROUBLE, /* wrong usage, unreadable input or no daemon */
};

enum value_kind { VALUE_TEXT, VALUE_NUMBER, VALUE_REAL, VALUE_CHOICE };

/* Lists of these end with an entry without a name. */
struct command_option {
	const char *name;  /* without the dashes */
	const char *value; /* "FILE", or "fifo|voq" for a choice; NULL for a flag */
	const char *help;
	enum value_kind kind;
	double min, max; /* of a number or a real; max 0 for no bound */
	char letter;	 /* optional short form */
};

struct invocation;

enum { ANY_NUMBER = 1 << 20 };

struct command {
	const char *name;      /* one word, or two: "config check" */
	const char *arguments; /* for the usage line: "DUMP [TABLES...]" */
	unsigned int min_arguments, max_arguments;
	bool runs_program;    /* it needs "-- COMMAND...", which is not counted as arguments */
	const char *summary;  /* one short line, without a full stop */
	const char *details;  /* optional: whole lines, for --help */
	const char *examples; /* whole lines, each a command as it is typed or a # comment */
	const struct command_option *options;
	const struct command_option *shared_options; /* a second list, that others have too */
	int (*run)(const struct invocation *call);   /* gives the exit status */
};

struct program {
	const char *name, *summary, *examples;
	const struct command *const *commands; /* in the order of --help, ending with NULL */
	/* For every command, before or after its name. --json, --help and --version are implied. */
	const struct command_option *options;
	/* Optional: prints what a command's arguments could be, one a line. */
	void (*complete_argument)(const struct program *program, const struct command *command);
};

struct given_option {
	const struct command_option *option;
	const char *value;
};

struct invocation {
	const struct program *program;
	const struct command *command;
	bool json;
	char **arguments; /* ending with NULL */
	unsigned int argument_count;
	char **program_line;	    /* with runs_program: what followed "--", ready for execvp() */
	struct given_option *given; /* in the order of the command line */
	size_t given_count;
};

/* All of main(). */
int program_run(const struct program *program, int argc, char **argv);

/* Values have been checked against their declarations. Of a repeated option, the last counts. */
bool option_given(const struct invocation *call, const char *name);
const char *option_text(const struct invocation *call, const char *name, const char *fallback);
uint64_t option_number(const struct invocation *call, const char *name, uint64_t fallback);
double option_real(const struct invocation *call, const char *name, double fallback);
/* Each value of an option that may be repeated, counting from 0, and then NULL. */
const char *option_nth(const struct invocation *call, const char *name, size_t index);

/* Prints "PROGRAM: TEXT" on standard error and returns status. */
int command_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same with a pointer to --help, returning EXIT_TROUBLE. */
int command_misused(const struct invocation *call, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
