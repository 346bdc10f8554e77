/* The SA's parts, for the handlers of its records. */
#ifndef SM_SA_STATE_H
#define SM_SA_STATE_H

#include "sm/multicast/groups.h"
#include "sm/sa/aliases.h"
#include "sm/sa/complaints.h"
#include "sm/sa/inspect.h"
#include "sm/sa/query.h"
#include "sm/sa/router_paths.h"
#include "sm/sa/sa.h"
#include "sm/sa/services.h"
#include "sm/sa/subscriptions.h"

/*
 * A request that waits for a view with its sender or its P_Key in it, or for the switches' survey.
 */
struct held_request {
	uint8_t mad[MAD_BYTES];
	struct mad_address from;
	uint64_t arrived_us;
};

struct sa {
	struct sa_setup setup;
	const struct view *view; /* NULL unless master */
	const struct visibility *visibility;
	const struct config *expected_config; /* may be newer than the view's, or NULL */
	struct sa_counts counts;
	struct quotas quotas;
	struct query_queue queue;
	struct complaints complaints;
	struct ipoib_failures ipoib_failures;
	struct held_request *held;
	size_t held_count, held_capacity;
	struct loop_timer *hold_timer;
	bool awaits_survey;
	uint64_t survey_ends_us; /* joins and leaves wait no longer than this */

	struct mlids *mlids;
	struct groups groups;
	uint32_t invented_mgids;
	uint8_t common_mtu, common_rate; /* what every host can take; 0 until needed */

	struct router_list routers;
	struct services services;
	struct subscriptions subscriptions;
	struct aliases aliases;
	struct vport_table vports;
};

/* The end that has a GID or a GUID, as its own or as an alias; or NO_INDEX. */
uint32_t sa_find_gid(const struct sa *sa, const uint8_t *gid);
uint32_t sa_find_guid(const struct sa *sa, uint64_t guid);
/* The end that a datagram has come from, or NO_INDEX. */
uint32_t sa_find_requester(const struct sa *sa, const struct mad_address *from);
/* Reports trap 64 or 65. */
void sa_announce_end(struct sa *sa, const struct visibility *visibility, uint32_t end,
		     uint16_t trap);

/* Serves the held requests that can be served now, and drops those that have waited too long. */
void sa_review_held(struct sa *sa);

/* For the prune functions, to drop everything. */
static inline bool every_port(void *context, uint64_t port_guid)
{
	return true;
}

#endif
