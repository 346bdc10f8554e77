/* ibsmd's command line. Nearly every flag only sets an option of the configuration file. */
#ifndef CLI_IBSMD_ARGUMENTS_H
#define CLI_IBSMD_ARGUMENTS_H

#include "conf/config.h"

struct arguments {
	struct config_source source;
	bool once, background;
	const char *pid_file, *config_to_create; /* NULL unless given */
	bool answered; /* --help or --version was all that was asked for */
	struct config_override *overrides;
	size_t capacity;
	char *port_file;
};

/*
 * Says what is wrong, and returns false. The arguments point into argv, and are to last as long as
 * the process, since a thread that hangs on a file may still use them.
 */
bool arguments_parse(struct arguments *arguments, int argc, char **argv);

/*
 * Reads the configuration, on any thread. The default files are looked for each time, since one may
 * be created after the start. path_in_force is the file now in use, or NULL: if it has gone, that
 * is an error, and no other file takes its place.
 */
int arguments_load_config(const struct arguments *arguments, const char *path_in_force,
			  const struct warnings *warnings, const struct config **config,
			  struct error *error);

#endif
