/* Collects the findings that doctor, report and bugreport show. */
#ifndef CLI_IBSMCTL_DOCTOR_GATHER_H
#define CLI_IBSMCTL_DOCTOR_GATHER_H

#include "analysis/findings.h"
#include "cli/ibsmctl/source.h"

/*
 * Fills findings, sorted. For a live fabric they include the daemon's problems and this host's
 * ports.
 */
void findings_gather(const struct invocation *call, const struct source *source,
		     struct findings *findings);
/* Adds a finding for each port of this host that no manager has brought up. Needs no daemon. */
void check_local_ports(struct findings *findings);

#endif
