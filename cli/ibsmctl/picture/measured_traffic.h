/* What the cables of a live fabric carry, by the daemon's port counters. */
#ifndef CLI_IBSMCTL_PICTURE_MEASURED_TRAFFIC_H
#define CLI_IBSMCTL_PICTURE_MEASURED_TRAFFIC_H

#include "cli/common/command.h"
#include "fabric/topology.h"

/*
 * The Gb/s that each port sends, allocated: negative at both ends of a cable that was not read, and
 * NULL if the daemon has no rates. It has the counters read afresh, if the caller may.
 */
double *measured_traffic(const struct invocation *call, const struct topology *topology);

#endif
