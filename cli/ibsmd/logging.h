/* Where the daemon's log goes: a file, the journal, or standard error. */
#ifndef CLI_DAEMON_LOGGING_H
#define CLI_DAEMON_LOGGING_H

#include "conf/config.h"

/* Starts zeroed. */
struct logging {
	FILE *file;
};

/* Opens the file anew, as log rotation needs. On failure the log stays where it was. */
int logging_use(struct logging *logging, const struct options *options, struct error *error);
void logging_close(struct logging *logging);

#endif
