/* Finds the ports whose P_Keys differ after changes to the live partitions. */
#ifndef CONF_PARTITION_DIFF_H
#define CONF_PARTITION_DIFF_H

#include "conf/partitions.h"

/*
 * Both must come from one file, by partitions_edit() or as it was read. Visits every port to which
 * they give different keys, perhaps more than once, and seldom any other.
 */
void partitions_visit_changed_ports(const struct partitions *before, const struct partitions *after,
				    void (*visit)(void *context, uint64_t port_guid),
				    void *context);

#endif
