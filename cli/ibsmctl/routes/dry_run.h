/* The options of the commands that route a dump without a daemon. source.c applies them. */
#ifndef CLI_IBSMCTL_ROUTES_DRY_RUN_H
#define CLI_IBSMCTL_ROUTES_DRY_RUN_H

#include "cli/ibsmctl/source.h"

/* --config, and the options that override its routing options. */
extern const struct command_option dry_run_options[];

#endif
