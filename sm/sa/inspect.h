/* What the SA holds and has done, for the control socket, the metrics and tests. */
#ifndef SM_SA_INSPECT_H
#define SM_SA_INSPECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sm/sa/ipoib_failures.h"

struct sa;

struct sa_counts {
	/* Since the start. */
	uint64_t requests, path_requests;
	uint64_t malformed;	/* truncated or oversized: dropped */
	uint64_t bad_keys;	/* with a wrong SM_Key: dropped */
	uint64_t ignored;	/* not master, an unknown requester, or a repeat: dropped */
	uint64_t refused;	/* past a limit: answered with "no resources" */
	uint64_t joins_refused; /* for any reason */
	uint64_t reports_sent, reports_lost;

	/* At present. */
	size_t groups, mlids, memberships, services, subscriptions, alias_guids;
	size_t inherited_mlids; /* kept forwarding for a predecessor's members, for 30 s at most */
};

struct sa_counts sa_counts(const struct sa *sa);

struct ipoib_failures *sa_ipoib_failures(struct sa *sa);

/* Whether some switch that answers has yet to get its multicast table. */
bool sa_multicast_is_pending(const struct sa *sa);
/* Whether the trees are still being moved for the last view. Slow switches do not count. */
bool sa_multicast_follows_view(const struct sa *sa);

struct sa_group_member {
	uint64_t port_guid; /* of the physical port */
	uint64_t guid;	    /* that joined: the same, or an alias */
	uint8_t join_state; /* 1 full, 2 non-member, 4 send-only non-member, 8 send-only full */
};

struct sa_group {
	uint8_t mgid[16];
	uint16_t mlid, pkey;
	uint32_t qkey;
	uint8_t mtu, rate, sl; /* the SA's codes */
	bool permanent;	       /* from the partition policy: it exists without members */
	const struct sa_group_member *members;
	size_t member_count;
};

/* In the order of creation. group lasts for the call. */
void sa_visit_groups(const struct sa *sa,
		     void (*visit)(void *context, const struct sa_group *group), void *context);

#endif
