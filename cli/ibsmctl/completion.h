/* Node names for the shell's completion. */
#ifndef CLI_IBSMCTL_COMPLETION_H
#define CLI_IBSMCTL_COMPLETION_H

#include "cli/common/command.h"

/* Prints the daemon's names for what command takes as arguments, if those are nodes. */
void completion_list_nodes(const struct program *program, const struct command *command);

#endif
