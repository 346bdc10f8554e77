/* What the reader of partition files hands over to the policy. */
#ifndef CONF_PARTITION_RULES_H
#define CONF_PARTITION_RULES_H

#include "conf/partitions.h"

enum { IPOIB_QKEY = 0x0b1b, LINK_LOCAL_SCOPE = 2 };

/*
 * Whom a rule is for: one port, the manager's port, or in between all ports of an enum node_type.
 */
enum selector { SELECT_GUID, SELECT_SELF = NODE_ROUTER + 1 };

/* Of the rules that put a port in a partition, the last in the file counts. */
struct partition_rule {
	uint64_t guid;
	uint32_t order, line;
	uint16_t partition;
	uint8_t selector, membership;
	bool index0; /* index 0 for this member, even if the partition does not ask for it */
};

/* With the default partition, and nothing in it. */
struct partitions *partitions_create(void);
/* Once all rules are in: gives P_Keys to partitions without one, and sorts the rules. */
void partitions_finish(struct partitions *partitions);

/* Whether an MGID is one of IPv4 or IPv6 over InfiniBand, and so holds a P_Key. */
bool is_ip_mgid(const uint8_t *mgid);
/* The MGID of the IPoIB broadcast group, with its scope and P_Key left 0. */
extern const uint8_t broadcast_mgid[16];

#endif
