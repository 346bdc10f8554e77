/* The daemons of a host that has one for each rail. */
#ifndef CLI_IBSMCTL_DOCTOR_DAEMONS_H
#define CLI_IBSMCTL_DOCTOR_DAEMONS_H

#include <glob.h>

#include "analysis/findings.h"
#include "cli/common/command.h"

struct daemons {
	struct invocation *calls; /* the command as if it had been given that daemon's --socket */
	size_t count, capacity;
	glob_t sockets;
};

/* Each --socket or, if none was chosen, each socket in the default folder. */
void daemons_find(const struct invocation *call, struct daemons *daemons);
void daemons_clear(struct daemons *daemons);
/* Adds what subnets_check() finds among those that answer. */
void daemons_check(const struct daemons *daemons, struct findings *findings);

#endif
