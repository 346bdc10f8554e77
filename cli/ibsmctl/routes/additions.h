/* The hardware that whatif is asked to add, with --add and --add-cable. */
#ifndef CLI_IBSMCTL_ROUTES_ADDITIONS_H
#define CLI_IBSMCTL_ROUTES_ADDITIONS_H

#include "cli/common/command.h"
#include "fabric/topology.h"

bool additions_are_given(const struct invocation *call);
/*
 * Replaces topology with one that has the additions, with LIDs. Prints a failure; gives the exit
 * status.
 */
int additions_apply(const struct invocation *call, struct topology **topology);

#endif
