/* The commands of ibsm-lab, in the order of --help. COMMAND(x) names the object x_command. */
#ifndef CLI_IBSM_LAB_COMMANDS_H
#define CLI_IBSM_LAB_COMMANDS_H

#include "cli/common/command.h"

/* clang-format off */
#define LAB_COMMANDS(COMMAND) \
	COMMAND(run) \
	COMMAND(exec) \
	COMMAND(unlink) \
	COMMAND(relink) \
	COMMAND(fault) \
	COMMAND(stats) \
	COMMAND(probe) \
	COMMAND(traffic) \
	COMMAND(generate) \
	/* one line each */
/* clang-format on */

#define DECLARE_COMMAND(name) extern const struct command name##_command;
LAB_COMMANDS(DECLARE_COMMAND)

#endif
