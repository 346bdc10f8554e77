/* ibsmd's command line. Nearly every flag only sets an option of the configuration file. */
#ifndef CLI_DAEMON_ARGUMENTS_H
#define CLI_DAEMON_ARGUMENTS_H

#include "conf/config.h"

struct arguments {
	struct config_source source;
	bool once;
	bool answered; /* --help or --version was all that was asked for */
	struct config_override *overrides;
	size_t capacity;
	char *port_file;
};

/* Says what is wrong, and returns false. The arguments point into argv. */
bool arguments_parse(struct arguments *arguments, int argc, char **argv);
void arguments_clear(struct arguments *arguments);

#endif
