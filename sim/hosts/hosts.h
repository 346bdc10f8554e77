/*
 * Hosts that use the SA as Linux does with IPoIB on each of their partitions. When its port
 * becomes Active, and after ClientReregister or a new LID or P_Key, a host asks for ClassPortInfo
 * and joins the broadcast group. Then it joins the other groups and resolves a path to a neighbour,
 * all at once. It tries again after any failure, with delays that double up to 16 s. It leaves only
 * the groups of a partition that it has lost.
 */
#ifndef SIM_HOSTS_HOSTS_H
#define SIM_HOSTS_HOSTS_H

#include "sim/core/types.h"

enum lab_hosts {
	LAB_HOSTS_OFF,	     /* as a lab starts */
	LAB_HOSTS_BROADCAST, /* the broadcast groups only */
	LAB_HOSTS_IPV4,	     /* also 224.0.0.1, and a path */
	LAB_HOSTS_IPV6,	     /* also ff02::1, and a solicited-node group for each host */
};

/* Restarts all hosts. They send no leaves for what they had joined. */
void lab_set_hosts(struct lab *lab, enum lab_hosts kind);

/* Starts a host on an SR-IOV function that has just been added, unless hosts are off. */
void lab_start_host(struct lab *lab, uint32_t port);

struct lab_host_counts {
	uint32_t hosts;
	uint32_t ready;		       /* Active, with all done on the partition at P_Key index 0 */
	uint64_t joins, leaves, paths; /* that succeeded */
	uint64_t refusals, timeouts;
};

struct lab_host_counts lab_host_counts(const struct lab *lab);

#endif
