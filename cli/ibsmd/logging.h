/* Where the daemon's log goes: a file, the journal, syslog, or standard error. */
#ifndef CLI_IBSMD_LOGGING_H
#define CLI_IBSMD_LOGGING_H

#include "conf/config.h"

/* Starts zeroed. */
struct logging {
	struct log_file *file;
	bool is_in_background; /* standard error leads nowhere, so syslog stands in for it */
};

/* Opens the file anew, as log rotation needs. */
void logging_use(struct logging *logging, const struct options *options);
/* As log_file_check(); 0 without a file. */
int logging_check(const struct logging *logging, struct error *error);
/* Gives the file a second to take its last lines. The log goes on without it. */
void logging_close(struct logging *logging);

#endif
