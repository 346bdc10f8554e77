/* How commands that change partitions find out, and tell, which ports lack the result. */
#ifndef CLI_IBSMCTL_CHANGE_UNAPPLIED_H
#define CLI_IBSMCTL_CHANGE_UNAPPLIED_H

#include "cli/ibsmctl/client.h"

/*
 * Waits for the change that reply acknowledged, unless --no-wait is given. Then prints the ports
 * whose keys are still wrong for partition pkey (0 for any partition), and adds them to report.
 * Returns the exit status.
 */
int unapplied_await(const struct invocation *call, uint16_t pkey, struct reply *reply,
		    json_t *report);

#endif
