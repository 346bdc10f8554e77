/* What status says of the state that the other managers have. */
#ifndef SM_CONTROL_REPLICATION_REQUESTS_H
#define SM_CONTROL_REPLICATION_REQUESTS_H

#include "sm/manager.h"

/* A new object with sequence, peers and handing_over_to: see docs/high-availability.md. */
json_t *replication_report(const struct manager *manager);

#endif
