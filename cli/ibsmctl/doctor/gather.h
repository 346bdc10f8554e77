/* Collects the findings that doctor, report and bugreport show. */
#ifndef CLI_IBSMCTL_DOCTOR_GATHER_H
#define CLI_IBSMCTL_DOCTOR_GATHER_H

#include "analysis/findings.h"
#include "cli/ibsmctl/source.h"

/* Sorted. Of the daemon's fabric, they include its problems and the ports of this machine. */
void findings_gather(const struct invocation *call, const struct source *source,
		     struct findings *findings);
/* The ports of this machine, for which no daemon is needed. */
void check_local_ports(struct findings *findings);

#endif
